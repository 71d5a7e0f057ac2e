#include <ranges>

#include "base/text.h"
#include "doctor/evidence/holds.h"
#include "doctor/evidence/library_text.h"
#include "doctor/evidence/library_work.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

// Returns their names by kind, and adds the advice for each kind.
std::string name_holders(const std::vector<Hold>& holds, Finding& finding) {
  constexpr std::array<std::pair<const char*, const char*>, 6> kWords = {
      {{"idle actor",
        "End the actors that are done with (ray.kill, or drop their handles), or give them fewer "
        "resources."},
       {"uncalled actor",
        "If the actors with no calls have no work in threads of their own, end them."},
       {"unused placement group", "Remove the placement group, or schedule the work into it."},
       {"blocked parent",
        "A parent keeps its resources while it waits: ask for them only in the children."},
       {"replica",
        "Lower the deployment's num_replicas, or the resources in its ray_actor_options."},
       {"idle pool actor", "Make the operator's pool smaller, or finish consuming its dataset."}}};
  std::vector<std::string> kinds;
  for (std::size_t kind = 0; kind < kWords.size(); ++kind) {
    std::map<std::string, std::int64_t> names;
    std::set<const void*> distinct;
    for (const Hold& hold : holds) {
      if (static_cast<std::size_t>(hold.kind) != kind ||
          !distinct.insert(hold.group != nullptr ? static_cast<const void*>(hold.group) : &hold)
               .second)
        continue;
      ++names[hold.group != nullptr
                  ? (hold.group->name.empty() ? hold.group->id.substr(0, 8) : hold.group->name)
                  : (hold.actor != nullptr ? hold.actor->label() : hold.task->label())];
    }
    if (names.empty()) continue;
    kinds.push_back(fmt::format("{} ({})", count_of(std::ssize(distinct), kWords.at(kind).first),
                                names.size() == 1 ? names.begin()->first : most_frequent(names)));
    finding.remedy += fmt::format("{} ", kWords.at(kind).second);
  }
  finding.remedy += "Or add a node.";
  return join(kinds, " and ");
}

void add_deployments(const Snapshot& snapshot, const Starvation& starvation, Finding& finding) {
  for (const LibraryFact* deployment : deployments_in(snapshot)) {
    const Subject subject = subject_of(*deployment);
    if (std::ranges::count(finding.subjects, subject) == 0) continue;
    finding.evidence.push_back(describe_status(snapshot, *deployment));
    // The autoscaler asks for what it would like. If that is needed, the queue shows it.
    if (deployment->flag("autoscales") && deployment->integer("replicas") > 0 &&
        std::ranges::count(starvation.waiters[0].role().subjects, subject) > 0)
      finding.severity = Severity::Info;
  }
}

}  // namespace

Findings resources_held(const Snapshot& snapshot) {
  Findings findings;
  for (const Starvation& starvation : starvations(snapshot)) {
    if (starvation.hold_that_awaits_it() != nullptr) continue;
    Finding& finding = findings.emplace_back(begin_finding(snapshot, starvation));
    const std::string holders = name_holders(starvation.holds, finding);
    const bool is_split = starvation.why.find("split across") != std::string::npos;
    finding.summary =
        fmt::format("{} cannot start: the resources are held by {}{}.", mention(starvation.waiters),
                    holders, is_split ? ", and what is left is split across nodes" : "");
    add_deployments(snapshot, starvation, finding);
  }
  return findings;
}

}  // namespace rayscope
