#include <re2/re2.h>

#include "base/text.h"
#include "doctor/evidence/blame.h"
#include "doctor/evidence/growth_text.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr std::size_t kUsersShown = 5;

// Ray gives the figures only as prose, and then a table of processes.
std::vector<std::string> memory_figures(const std::string& message) {
  static const RE2 kUse(R"(([0-9.]+ ?GB)(?: used)? ?/ ?([0-9.]+ ?GB))");
  static const RE2 kThreshold(R"(threshold of (?:[0-9]+B \()?([0-9.]*[0-9](?:GB|%)?))");
  static const RE2 kProcess(
      R"((?:^|[\s,;])([0-9]+)\t([0-9.]+)\t([^\n\t]{1,100}?)(?:,? ?(?:\n|$)|,| -))");
  std::vector<std::string> lines;
  std::string first;
  std::string second;
  if (RE2::PartialMatch(message, kUse, &first, &second)) {
    lines.push_back(fmt::format("The node used {} of {}.", first, second));
    if (RE2::PartialMatch(message, kThreshold, &first))
      lines.back() += fmt::format(" Ray's threshold is {}.", first);
  }
  re2::StringPiece rest(message);
  std::string command;
  for (std::size_t shown = 0;
       shown < kUsersShown && RE2::FindAndConsume(&rest, kProcess, &first, &second, &command);
       ++shown) {
    lines.push_back(fmt::format("  {} GB held by pid {}, {}", second, first, trim(command)));
  }
  return lines.empty() ? last_lines(message, 3) : lines;
}

}  // namespace

Findings out_of_memory(const Snapshot& snapshot) {
  Findings findings;
  const auto by_job = [](const auto&, const std::string& job_id, const auto&) { return job_id; };
  for (const auto& [job_id, victims] : victims_of(snapshot, Cause::Memory, by_job)) {
    std::string node_id =
        victims.actors.empty() ? victims.tasks.back()->node_id : victims.actors.back()->node_id;
    std::string message = victims.actors.empty() ? victims.tasks.back()->error_message
                                                 : victims.actors.back()->death_message;
    const WorkerFact* worker =
        find_fact(snapshot.dead_workers, victims.actors.empty() ? victims.tasks.back()->worker_id
                                                                : victims.actors.back()->worker_id);
    if (worker != nullptr && worker->exit_detail.size() > message.size())
      message = worker->exit_detail;
    Finding& finding = findings.emplace_back(
        Finding{.severity = victims.severity(Severity::Error, snapshot),
                .summary = fmt::format("Ray killed {} because {} ran out of memory.",
                                       victims.mention(), mention_node(snapshot, node_id)),
                .evidence = memory_figures(message),
                .remedy = "Use less memory in each task, run fewer at once (raise num_cpus, or set "
                          "memory=), or use larger nodes."});
    std::ranges::move(
        who_grew(snapshot, node_id, worker != nullptr ? worker->end_ms : victims.last_ms()),
        std::back_inserter(finding.evidence));
    finding.identity = job_id;
    victims.add_to(finding);
    if (const NodeFact* node = find_fact(snapshot.nodes, node_id)) finding.add(*node);
  }
  return findings;
}

}  // namespace rayscope
