#include "archive/runs/pruning.h"

namespace rayscope {
namespace {

// A silent head may only have lost its way to the archive, and would go on with a run that is gone.
constexpr Millis kWaitForASilentHead = 1h;

}  // namespace

Status check_may_delete(const ListedRun& run, std::int64_t now_ms) {
  if (run.is_live()) return invalid("{} is live.", run.name);
  if (run.is_file && !run.name.starts_with("session_"))
    return invalid("{} is not named as the recordings that rayscope makes are.", run.name);
  if (run.is_file && run.summary.state == RunState::Unreadable)
    return invalid("{} may not be a recording.", run.name);
  const bool has_finished = run.is_file || run.summary.upload.is_finished;
  if (!has_finished && run.modified_ms > now_ms - kWaitForASilentHead.count())
    return invalid("{} was written within the last hour, and its head may still be alive.",
                   run.name);
  return {};
}

PruningPlan plan_pruning(const RunList& list, const PruningRule& rule, std::int64_t now_ms) {
  PruningPlan plan;
  for (const auto& run : list.runs) plan.bytes_left += run->size_bytes;
  for (const auto& run : list.runs | std::views::reverse) {
    const bool is_too_old = rule.seen_before_ms && run->seen_ms() < *rule.seen_before_ms;
    const bool makes_room =
        rule.max_bytes && plan.bytes_left > *rule.max_bytes && run->size_bytes > 0;
    if ((!is_too_old && !makes_room) || !rule.filter.matches(*run)) continue;
    // Its summary may only have been out of reach, and no filter can tell what it says.
    if (run->summary.state == RunState::Unreadable && rule.filter.states.empty() && !run->is_file) {
      plan.spared.push_back(
          fmt::format("{} cannot be read. --state UNREADABLE deletes such runs.", run->name));
      continue;
    }
    if (const Status allowed = check_may_delete(*run, now_ms); !allowed) {
      plan.spared.push_back(allowed.error().message);
      continue;
    }
    plan.to_delete.push_back(run.get());
    plan.bytes_left -= run->size_bytes;
  }
  return plan;
}

}  // namespace rayscope
