// Descriptors and threads, each against its limit.

#include "base/units.h"
#include "doctor/evidence/growth_text.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr double kNearlyAll = 0.9;
constexpr double kAll = 0.99;
// No program needs to add to so many threads steadily, however far off the limit is.
constexpr std::int64_t kTooManyThreads = 1000;

struct Supply {
  std::int64_t limit;
  std::int64_t left;
  const Rise& rise;

  double used_share() const {
    return limit > 0 ? 1 - static_cast<double>(left) / static_cast<double>(limit) : 0;
  }
  double seconds_left() const { return static_cast<double>(left) / rise.per_second; }
  bool is_worth_a_finding() const {
    return limit > 0 && (used_share() >= kNearlyAll || rise.per_second > 0);
  }

  Severity severity(const ProcessFact& process) const {
    if (used_share() >= kAll) return Severity::Error;
    return used_share() >= kNearlyAll || is_limit_near(seconds_left(), process, rise)
               ? Severity::Warning
               : Severity::Info;
  }

  std::string outlook() const {
    if (rise.per_second <= 0 || left <= 0) return "";
    return fmt::format("; at {} more a second, none are left in {}", rounded_rate(rise.per_second),
                       format_duration(seconds_left() * 1000));
  }
};

Finding describe_supply(const Snapshot& snapshot, const WorkerView& worker,
                        const ProcessFact& process, const Supply& supply) {
  Finding finding{.severity = supply.severity(process),
                  .evidence = {fmt::format("Pid {} on {}.", process.pid,
                                           mention_node(snapshot, process.node_id))},
                  .weight = std::llround(1000 * supply.used_share()),
                  .identity = worker.lasting_identity()};
  if (supply.rise.since_ms != 0)
    finding.evidence.push_back(fmt::format("It had {} at {}.",
                                           format_count(std::llround(supply.rise.from)),
                                           format_local_time(supply.rise.since_ms)));
  add_what_it_runs(finding, worker);
  add_worker(finding, worker);
  return finding;
}

std::string commonest_kind(const ProcessFact& process) {
  const auto& kinds = process.open_file_kinds;
  const auto most =
      std::ranges::max_element(kinds, {}, [](const auto& kind) { return kind.second; });
  if (most == kinds.end() || most->second * 2 <= process.open_files) return "";
  return fmt::format(
      ", {} {}", most->second * 10 > process.open_files * 9 ? "nearly all" : "mostly", most->first);
}

}  // namespace

Findings descriptors_running_out(const Snapshot& snapshot) {
  Findings findings;
  for (const auto& [key, worker] : workers_in(snapshot)) {
    for (const ProcessFact* process : worker.with_children()) {
      const Supply supply{process->open_files_limit,
                          process->open_files_limit - process->open_files, process->open_file_rise};
      if (!supply.is_worth_a_finding()) continue;
      Finding finding = describe_supply(snapshot, worker, *process, supply);
      finding.summary =
          fmt::format("{} has {} of its {} descriptors open{}{}.", mention(worker, *process),
                      format_count(process->open_files), format_count(supply.limit),
                      commonest_kind(*process), supply.outlook());
      finding.remedy =
          "Close files and connections when they are done with, or reuse them. If it needs that "
          "many, raise `ulimit -n`.";
      for (const auto& [kind, count] : process->open_file_kinds) {
        if (count * 10 >= process->open_files)
          finding.evidence.push_back(fmt::format("About {} are {}.", format_count(count), kind));
      }
      add_or_merge(findings, std::move(finding));
    }
  }
  return findings;
}

Findings threads_running_out(const Snapshot& snapshot) {
  // A node's processes share most limits, so only the one with the most threads is blamed for one.
  std::map<std::string, std::int64_t> most_threads;
  for (const auto& [key, process] : snapshot.processes)
    most_threads[key.first] = std::max(most_threads[key.first], process.threads);
  Findings findings;
  for (const auto& [key, worker] : workers_in(snapshot)) {
    for (const ProcessFact* process : worker.with_children()) {
      const Supply supply{process->thread_limit, process->threads_left, process->thread_rise};
      const bool grows = supply.rise.per_second > 0;
      const bool has_gained_many =
          supply.rise.since_ms != 0 &&
          static_cast<double>(process->threads) - supply.rise.from >= kTooManyThreads;
      if (!has_gained_many &&
          (!supply.is_worth_a_finding() || (!grows && process->threads < most_threads[key.first])))
        continue;
      Finding finding = describe_supply(snapshot, worker, *process, supply);
      if (grows && process->threads >= kTooManyThreads)
        finding.severity = std::max(finding.severity, Severity::Warning);
      finding.summary =
          fmt::format("{} has {}, and a limit of {} allows {} more{}.", mention(worker, *process),
                      count_of(process->threads, "thread"), format_count(supply.limit),
                      format_count(supply.left), supply.outlook());
      finding.remedy = fmt::format(
          "Reuse one pool or client, and shut down those that are done with. `{}` shows where the "
          "threads wait.",
          stack_command(worker));
      add_or_merge(findings, std::move(finding));
    }
  }
  return findings;
}

}  // namespace rayscope
