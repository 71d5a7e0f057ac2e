#include "doctor/evidence/blame.h"
#include "doctor/rules.h"
#include "model/short_id.h"

namespace rayscope {
namespace {

struct Crashes {
  Victims victims;
  std::vector<const WorkerFact*> workers;
  bool was_restarted = false;
};

// Groups crashes by job, and by the function or class that was running.
std::map<std::string, Crashes> group_crashes(const Snapshot& snapshot) {
  std::map<std::string, Crashes> groups;
  std::set<std::string> workers;
  for (const auto& [worker_id, victims] : victims_by_culprit(snapshot, Cause::Crash)) {
    const ActorFact* actor = victims.actors.empty()
                                 ? find_fact(snapshot.actors, victims.tasks[0]->actor_id)
                                 : victims.actors[0];
    Crashes& group = groups[victims.job_id() +
                            (actor != nullptr ? actor->class_name : victims.tasks[0]->function)];
    std::ranges::copy(victims.tasks, std::back_inserter(group.victims.tasks));
    std::ranges::copy(victims.actors, std::back_inserter(group.victims.actors));
    group.workers.push_back(&snapshot.dead_workers.at(worker_id));
    workers.insert(worker_id);
  }
  // Also report an actor that crashed once and restarted without losing a call.
  for (const auto& [id, actor] : snapshot.actors) {
    const std::vector<const WorkerFact*> crashes = crashes_of(snapshot, actor);
    if (crashes.size() != 1 || workers.contains(crashes[0]->id)) continue;
    groups["restarted " + id] = {{.actors = {&actor}}, crashes, true};
  }
  return groups;
}

// The findings about a run show the crash of the rank that failed first, which the others follow.
std::set<std::string> workers_blamed_for_runs(const Snapshot& snapshot) {
  std::set<std::string> ids;
  for (const auto rule : {train_failed, train_restart_loop}) {
    for (const Finding& finding : rule(snapshot)) {
      for (const Subject& subject : finding.subjects) {
        if (subject.kind == "worker") ids.insert(subject.id);
      }
    }
  }
  return ids;
}

// Whether they are all ranks of an attempt that another has followed.
bool were_replaced_by_train(const Snapshot& snapshot, const std::vector<const ActorFact*>& actors) {
  std::set<std::string> replaced;
  for (const LibraryFact& run : snapshot.libraries.runs) {
    for (const LibraryFact& rank : run.parts) {
      if (rank.integer("attempt") < run.integer("attempts")) replaced.insert(rank.text("actor_id"));
    }
  }
  return !actors.empty() && std::ranges::all_of(actors, [&](const ActorFact* actor) {
    return replaced.contains(actor->id);
  });
}

}  // namespace

Findings worker_crashed(const Snapshot& snapshot) {
  const std::map<std::string, Crashes> groups = group_crashes(snapshot);
  if (groups.empty()) return {};
  const std::set<std::string> blamed = workers_blamed_for_runs(snapshot);
  Findings findings;
  for (const auto& [key, crashes] : groups) {
    if (std::ranges::any_of(crashes.workers,
                            [&](const WorkerFact* one) { return blamed.contains(one->id); }))
      continue;
    const WorkerFact& worker = **std::ranges::max_element(
        crashes.workers, {},
        [](const WorkerFact* one) { return std::pair(one->last_output.has_value(), one->end_ms); });
    const CrashOutput output = parse_crash(worker.last_output.value_or(""));
    const bool recovered = crashes.was_restarted || crashes.victims.have_recovered() ||
                           were_replaced_by_train(snapshot, crashes.victims.actors);
    Finding& finding = findings.emplace_back(Finding{
        .severity =
            recovered ? Severity::Info : crashes.victims.severity(Severity::Error, snapshot),
        .summary = fmt::format("The worker of {} {}{}.", crashes.victims.mention(),
                               how_it_ended(worker), recovered ? "; Ray tried again" : ""),
        .evidence = {fmt::format(
            "Pid {} on {}, {}{}.", worker.pid, mention_node(snapshot, worker.node_id),
            how_long_ago(snapshot, worker.end_ms),
            crashes.workers.size() > 1
                ? fmt::format(", one of {} such workers", crashes.workers.size())
                : "")},
        .remedy =
            fmt::format("{} `rayscope logs worker {} --err` has all its output.",
                        output.signal.empty()
                            ? "Look for an exit in the code, and for a kill in `dmesg` on the node."
                            : "Look at the native library that the innermost frame calls.",
                        short_id(Resource::Workers, worker.id))});
    finding.identity = key;
    crashes.victims.add_to(finding);
    add_crash(finding, snapshot, worker);
  }
  return findings;
}

}  // namespace rayscope
