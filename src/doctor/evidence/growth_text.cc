#include "doctor/evidence/growth_text.h"

#include <ranges>

#include "base/text.h"
#include "base/units.h"
#include "model/stack_reading.h"

namespace rayscope {
namespace {

constexpr double kNearSeconds = 30 * 60;
constexpr std::size_t kGrowersShown = 3;
constexpr std::int64_t kEndedWithItMs = 15'000;

}  // namespace

bool is_limit_near(double seconds_left, const ProcessFact& process, const Rise& rise) {
  return seconds_left <
         std::max(kNearSeconds, 2e-3 * static_cast<double>(process.sampled_ms - rise.since_ms));
}

std::string rounded_rate(double per_second) {
  return per_second >= 9.95 ? format_count(std::llround(per_second))
                            : fmt::format("{:.2g}", per_second);
}

std::string describe_memory_rise(const ProcessFact& process) {
  return fmt::format("from {} to {} since {}", format_size(process.memory_rise.from),
                     format_size(static_cast<double>(process.memory)),
                     format_local_time(process.memory_rise.since_ms));
}

void add_what_it_runs(Finding& finding, const WorkerView& worker) {
  if (worker.process != nullptr && !worker.process->last_ran.empty())
    finding.evidence.push_back(
        fmt::format("What last ran there: {}.", join(worker.process->last_ran, ", ")));
  if (const ThreadStack* thread = worker.thread()) {
    finding.evidence.push_back(
        fmt::format("At the last look it was in {}.", place_of(*thread)->to_string()));
    add_stack(finding, mention(worker), *thread);
  }
}

std::vector<std::string> who_grew(const Snapshot& snapshot, const std::string& node_id,
                                  std::int64_t time_ms) {
  std::vector<const ProcessFact*> grown;
  const auto consider = [&](const ProcessFact& process) {
    const std::int64_t since_ms = process.memory_rise.since_ms;
    if (process.node_id == node_id && since_ms != 0 && since_ms < time_ms &&
        (process.end_ms == 0 || process.end_ms > time_ms - kEndedWithItMs))
      grown.push_back(&process);
  };
  for (const auto& [key, process] : snapshot.processes) consider(process);
  for (const ProcessFact& process : snapshot.ended_processes) consider(process);
  const auto rise = [](const ProcessFact* process) {
    return static_cast<double>(process->memory) - process->memory_rise.from;
  };
  std::ranges::sort(grown, std::greater(), rise);
  std::vector<std::string> lines;
  for (const ProcessFact* process : grown | std::views::take(kGrowersShown)) {
    if (rise(process) < rise(grown[0]) / 10) break;
    const ActorFact* actor = find_fact(snapshot.actors, process->actor_id);
    lines.push_back(
        fmt::format("Pid {}, {}, grew {}.", process->pid,
                    actor != nullptr && process->kind != "CHILD" ? mention(*actor) : process->name,
                    describe_memory_rise(*process)));
  }
  return lines;
}

}  // namespace rayscope
