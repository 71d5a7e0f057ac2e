// The resources that a dataset's tasks need are held by actors that wait for that very dataset.

#include <ranges>

#include "doctor/evidence/holds.h"
#include "doctor/evidence/library_text.h"
#include "doctor/evidence/library_work.h"
#include "doctor/rules.h"

namespace rayscope {

Findings dataset_starved(const Snapshot& snapshot) {
  Findings findings;
  for (const Starvation& starvation : starvations(snapshot)) {
    const Hold* hold = starvation.hold_that_awaits_it();
    if (hold == nullptr) continue;
    const Role& holder = hold->actor->role;
    const Role& starved = starvation.waiters[0].role();
    Finding& finding = findings.emplace_back(begin_finding(snapshot, starvation));
    const std::string needs = starvation.waiters[0].needs();
    if (holder.kind == Role::Kind::Operator) {
      finding.summary =
          fmt::format("The actor pool of {} holds the resources that {} needs to go on: {}.",
                      holder.team, starved.team, needs);
      finding.remedy =
          "Make the pool smaller, with compute=ActorPoolStrategy(size=...), or give its actors "
          "fewer resources, so that the other operators have room.";
    } else {
      const bool are_trials = holder.kind == Role::Kind::Trial;
      finding.summary = fmt::format(
          "The {}{}{} hold all the resources, and wait for datasets that need {} for {}.",
          are_trials ? "trials" : "ranks", holder.team.empty() ? "" : " of ", holder.team, needs,
          starved.team);
      finding.remedy =
          are_trials ? "Ray Data runs outside the trials' placement groups. Leave it room: set "
                       "max_concurrent_trials in TuneConfig, or give each trial fewer resources."
                     : "Ray Data runs outside the workers' placement group. Leave it room: lower "
                       "num_workers or resources_per_worker in ScalingConfig.";
    }
    finding.remedy += " Or add a node.";
    for (const TaskFact& task : snapshot.running) {
      if (task.role.trains() && task.role.team == holder.team && task.job_id == hold->actor->job_id)
        finding.explained_tasks.push_back(&task);
    }
    finding.identity = hold->actor->job_id + holder.team;
  }
  Findings merged;
  for (Finding& finding : findings) add_or_merge(merged, std::move(finding));
  return merged;
}

}  // namespace rayscope
