#include "doctor/rules.h"
#include "model/short_id.h"

namespace rayscope {
namespace {

// Ray's own agent takes seconds to start, and reports its first metrics one interval later.
constexpr std::int64_t kStartUpMs = 20'000;

}  // namespace

Findings metrics_missing(const Snapshot& snapshot) {
  Findings findings;
  for (const auto& [id, node] : snapshot.nodes) {
    if (!node.alive || node.is_unresponsive() || node.metrics_problem.empty() ||
        node.start_ms > snapshot.now_ms - kStartUpMs)
      continue;
    const bool is_by_choice = node.metrics_problem.find(" off") != std::string::npos;
    findings
        .emplace_back(Finding{
            .severity = is_by_choice ? Severity::Info : Severity::Warning,
            .summary =
                fmt::format("{} exports no metrics: {}.", mention(node), node.metrics_problem),
            .evidence = {"Dashboards and alerts that Prometheus feeds are blind to this node."},
            .remedy = fmt::format("See `rayscope logs raw dashboard_agent.log --node-id {}`, and "
                                  "whether the metrics port is free.",
                                  short_id(Resource::Nodes, id))})
        .add(node);
  }
  return findings;
}

}  // namespace rayscope
