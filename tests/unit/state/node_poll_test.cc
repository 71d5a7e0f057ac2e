#include "state/sources/node_poll.h"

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
  NodePoll poll([&](const NodeInfo& node, const auto&) -> Result<std::int64_t> {
    if (node.ip == "frozen") {
      ++frozen_calls;
      thaw.wait();
    }
    return 0;
  });
  for (int round = 0; round < 2; ++round) {
    for (const NodePoll::Outcome& outcome : poll.poll(nodes, 2s, after(1min)))
      EXPECT_EQ(outcome.left_out.has_value(), outcome.node.ip == "well") << outcome.node.id;
  }
  EXPECT_EQ(frozen_calls, 40);
  thaw.count_down();
}

TEST(NodePoll, ASlowStoreLetsNoMoreRepliesPileUp) {
  std::vector<NodeInfo> nodes(100);
  for (int i = 0; i < 100; ++i) nodes[i].id = std::to_string(i);
  std::latch stored(1);
  std::atomic<int> replies = 0;
  NodePoll poll([&](const NodeInfo&, const auto& on_reply) -> Result<std::int64_t> {
    on_reply();
    ++replies;
    stored.wait();
    return 0;
  });
  poll.poll(nodes, 1min, after(1500ms));
  EXPECT_LE(replies, 64);  // 32, unless the machine stalls for a whole turn
  stored.count_down();
  for (const NodePoll::Outcome& outcome : poll.poll(nodes, 1min, after(1min)))
    EXPECT_TRUE(outcome.left_out.has_value());
}

TEST(NodePoll, ANodeIsAskedAgainAfterAnException) {
  std::atomic<int> calls = 0;
  NodePoll poll([&](const NodeInfo&, const auto& on_reply) -> Result<std::int64_t> {
    on_reply();
    if (++calls == 1) throw std::runtime_error("a bug");
    return 0;
  });
  const auto first = poll.poll({{"node"}}, 10s, after(1min)).front().left_out;
  ASSERT_FALSE(first);
  EXPECT_EQ(first.error().kind, ErrorKind::Internal);
  EXPECT_TRUE(poll.poll({{"node"}}, 10s, after(1min)).front().left_out);
}

}  // namespace
}  // namespace rayscope
