#include "base/units.h"
#include "doctor/evidence/blame.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr double kRayStopsSpilling = 0.95;
constexpr double kNearlyFull = 0.90;
constexpr double kLowFreeBytes = 5e9;  // with more free bytes than this, 90% full is no risk

constexpr const char* kDiskRemedy =
    "Free space under Ray's temp folder (old sessions, logs, spilled objects), or put it on a "
    "larger disk with --temp-dir.";

}  // namespace

Findings disk_pressure(const Snapshot& snapshot) {
  Findings findings;
  for (const auto& [id, node] : snapshot.nodes) {
    const auto free = static_cast<double>(node.disk_free);
    const double total = static_cast<double>(node.disk_used) + free;
    const double share = total > 0 ? 1 - free / total : 0;
    if (!node.alive || (share < kRayStopsSpilling && (share < kNearlyFull || free > kLowFreeBytes)))
      continue;
    findings
        .emplace_back(Finding{
            .severity = share >= kRayStopsSpilling ? Severity::Error : Severity::Warning,
            .summary = fmt::format("The disk of {} is {:.0f}% full.", mention(node), share * 100),
            .evidence = {fmt::format(
                "{} of {} are free. From 95% on, Ray fails objects that it would have spilled.",
                format_size(free), format_size(total))},
            .remedy = kDiskRemedy})
        .add(node);
  }
  for (const auto& [node_id, victims] : victims_by_culprit(snapshot, Cause::Disk)) {
    victims.add_to(findings.emplace_back(Finding{
        .severity = victims.severity(Severity::Error, snapshot),
        .summary =
            fmt::format("{} failed because a disk was too full to spill to.", victims.mention()),
        .evidence = {first_sentence(victims.tasks.back()->error_message)},
        .remedy = kDiskRemedy}));
  }
  return findings;
}

}  // namespace rayscope
