#include "ray/agent/agent_sources.h"

#include <gtest/gtest.h>

namespace rayscope {
namespace {

TEST(AutoscalerStatus, CountsNodesByType) {
  const NodeCounts census = parse_autoscaler_status(R"({"autoscaler_report": {
    "active_nodes": {"head": 1, "gpu": 3}, "idle_nodes": null,
    "pending_nodes": [["10.0.0.1", "gpu", "booting"], [null, "gpu", "waiting"], []],
    "failed_nodes": [["10.0.0.3", "cpu"]]}})");
  EXPECT_EQ(census.active, (NodeCounts::Counts{{"gpu", 3}, {"head", 1}}));
  EXPECT_EQ(census.pending, (NodeCounts::Counts{{"gpu", 2}}));
  EXPECT_EQ(census.failed, (NodeCounts::Counts{{"cpu", 1}}));
  EXPECT_TRUE(census.idle.empty());
  EXPECT_TRUE(parse_autoscaler_status("").active.empty());
}

}  // namespace
}  // namespace rayscope
