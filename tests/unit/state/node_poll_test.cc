#include "state/node_poll.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <latch>

namespace rayscope {
namespace {

TEST(NodePoll, FrozenNodesKeepNoOtherFromItsTurnAndAreAskedOnce) {
  std::vector<NodeInfo> nodes;
  for (int i = 0; i < 100; ++i) nodes.push_back({std::to_string(i), i < 40 ? "frozen" : "well"});
  std::latch thaw(1);
  std::atomic<int> frozen_calls = 0;
  NodePoll poll([&](const NodeInfo& node) -> Result<std::int64_t> {
    if (node.ip == "frozen") {
      ++frozen_calls;
      thaw.wait();
    }
    return 0;
  });
  for (int round = 0; round < 2; ++round) {
    for (const NodePoll::Outcome& outcome : poll.poll(nodes, 2s, after(1min)))
      EXPECT_EQ(outcome.left_out.ok(), outcome.node.ip == "well") << outcome.node.id;
  }
  EXPECT_EQ(frozen_calls, 40);
  thaw.count_down();
}

}  // namespace
}  // namespace rayscope
