#include <ranges>

#include "base/text.h"
#include "base/units.h"
#include "doctor/evidence/activity.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr std::size_t kHeapsShown = 5;
// They do harm if they take this share of their node's memory, or if that much of it is in use.
constexpr double kHarmfulShare = 0.04;
constexpr double kNodeIsShort = 0.8;

}  // namespace

Findings idle_heap(const Snapshot& snapshot) {
  std::map<std::string, std::vector<const WorkerView*>> by_node;
  const WorkerViews& workers = workers_in(snapshot);
  for (const auto& [key, worker] : workers) {
    if (has_idle_heap(worker)) by_node[key.first].push_back(&worker);
  }
  Findings findings;
  for (auto& [node_id, idle] : by_node) {
    std::ranges::sort(idle, std::greater(),
                      [](const WorkerView* worker) { return worker->process->memory; });
    double bytes = 0;
    for (const WorkerView* worker : idle) bytes += static_cast<double>(worker->process->memory);
    const NodeFact* node = find_fact(snapshot.nodes, node_id);
    const double total = node != nullptr ? static_cast<double>(node->memory_total) : 0;
    const bool harms = total > 0 && (bytes > kHarmfulShare * total ||
                                     static_cast<double>(node->memory_used) > kNodeIsShort * total);
    const std::vector<std::string>& last_ran = idle[0]->process->last_ran;
    Finding& finding = findings.emplace_back(Finding{
        .severity = harms ? Severity::Warning : Severity::Info,
        .summary = fmt::format("{} on {} {} {}{}.", count_of(std::ssize(idle), "idle worker"),
                               mention_node(snapshot, node_id), idle.size() == 1 ? "keeps" : "keep",
                               format_size(bytes),
                               last_ran.empty() ? "" : ", after running " + last_ran[0]),
        .remedy = "Look for a global or a cache that the task leaves behind. max_calls=1 on the "
                  "function ends its worker after each task.",
        .weight = std::llround(bytes),
        .identity = node_id});
    for (const WorkerView* worker : idle | std::views::take(kHeapsShown)) {
      const ProcessFact& process = *worker->process;
      finding.evidence.push_back(fmt::format(
          "Pid {} keeps {}, and has been idle for {}. What last ran there: {}.", process.pid,
          format_size(static_cast<double>(process.memory)), time_between(0, process.quiet_for_ms()),
          process.last_ran.empty() ? "unknown" : join(process.last_ran, ", ")));
      finding.add(Subject{"worker", process.worker_id, std::to_string(process.pid)},
                  process.job_id);
    }
    if (total > 0)
      finding.evidence.push_back(fmt::format("The node uses {} of {}.",
                                             format_size(static_cast<double>(node->memory_used)),
                                             format_size(total)));
  }
  return findings;
}

}  // namespace rayscope
