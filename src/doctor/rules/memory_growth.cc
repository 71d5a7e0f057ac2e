#include "base/units.h"
#include "doctor/evidence/activity.h"
#include "doctor/evidence/growth_text.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr double kRaysDefaultThreshold = 0.95;
constexpr double kNearItsRequest = 0.9;
constexpr double kImminentSeconds = 2 * 60;

std::string seconds_as_time(double seconds) {
  return format_duration(std::max(0.0, seconds) * 1000);
}

Finding describe_growth(const Snapshot& snapshot, const WorkerView& worker,
                        const ProcessFact& process, double node_rate, double rate_of_its_kind) {
  const Rise& rise = process.memory_rise;
  const auto used = static_cast<double>(worker.total(&ProcessFact::memory));
  const double request = worker.request("memory");
  Finding finding{
      .evidence = {fmt::format("Pid {} has grown {}.", process.pid, describe_memory_rise(process))},
      .remedy =
          "Look for a list, cache or queue that only grows. Ray's memory profiler, memray, shows "
          "what allocates.",
      .weight = std::llround(rise.per_second),
      .identity = worker.lasting_identity()};
  std::string outlook;
  if (request > 0) {
    outlook =
        used >= request
            ? fmt::format(", and is past the {} that it asked for", format_size(request))
            : fmt::format(", and reaches the {} that it asked for in {}", format_size(request),
                          seconds_as_time((request - used) / rise.per_second));
  }
  bool is_near = false;
  bool is_imminent = false;
  if (const NodeFact* node = find_fact(snapshot.nodes, process.node_id);
      node != nullptr && node->memory_total > 0) {
    const double limit = node->memory_limit > 0
                             ? static_cast<double>(node->memory_limit)
                             : kRaysDefaultThreshold * static_cast<double>(node->memory_total);
    const double seconds_left = (limit - static_cast<double>(node->memory_used)) / node_rate;
    // A slow rise is not blamed for a fast one beside it.
    const double seconds_left_alone = seconds_left * node_rate / rate_of_its_kind;
    is_near = is_limit_near(seconds_left_alone, process, rise);
    is_imminent = seconds_left_alone < kImminentSeconds;
    outlook += fmt::format("; its node runs out in {}", seconds_as_time(seconds_left));
    finding.evidence.push_back(
        fmt::format("In use on {}: {}, growing by {} a second. Ray kills workers at {}.",
                    mention(*node), format_size(static_cast<double>(node->memory_used)),
                    format_size(node_rate), format_size(limit)));
  }
  // Loading has an end. It is one call that is named for it, or that reads as much as it keeps.
  const TaskFact* call = worker.long_call(snapshot);
  const bool loads =
      call != nullptr &&
      (is_loading(worker) || static_cast<double>(process.read_rate) > rise.per_second / 2);
  const bool harms = loads ? is_imminent || (request > 0 && used > request)
                           : is_near || (request > 0 && used > kNearItsRequest * request);
  finding.severity = is_imminent ? Severity::Error : (harms ? Severity::Warning : Severity::Info);
  if (process.memory_includes_objects) {
    finding.severity = Severity::Info;
    finding.evidence.emplace_back(
        "Ray's own agent counts the objects that it reads, so this may be no leak.");
  }
  finding.summary = fmt::format("The memory of {} grows by {} a second{}.",
                                mention(worker, process), format_size(rise.per_second), outlook);
  if (loads)
    finding.evidence.push_back(
        fmt::format("It seems to be loading something, in {}.", mention(*call)));
  add_what_it_runs(finding, worker);
  add_worker(finding, worker);
  return finding;
}

}  // namespace

Findings memory_growth(const Snapshot& snapshot) {
  const WorkerViews& workers = workers_in(snapshot);
  std::map<std::string, double> by_node;
  std::map<std::pair<std::string, std::string>, double> by_node_and_kind;
  for (const auto& [key, worker] : workers) {
    for (const ProcessFact* process : worker.with_children()) {
      by_node[key.first] += process->memory_rise.per_second;
      by_node_and_kind[{key.first, worker.lasting_identity()}] += process->memory_rise.per_second;
    }
  }
  Findings findings;
  for (const auto& [key, worker] : workers) {
    for (const ProcessFact* process : worker.with_children()) {
      if (process->memory_rise.per_second <= 0) continue;
      add_or_merge(findings,
                   describe_growth(snapshot, worker, *process, by_node[key.first],
                                   by_node_and_kind[{key.first, worker.lasting_identity()}]));
    }
  }
  return findings;
}

}  // namespace rayscope
