#include "analysis/flame_graph.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/format.h"

namespace rayscope {
namespace {

std::vector<std::string> described_boxes(const std::vector<FlameBox>& boxes) {
  std::vector<std::string> lines;
  for (const FlameBox& box : boxes)
    lines.push_back(fmt::format("{} {} {}-{}", box.depth, *box.name, box.start_ms, box.end_ms));
  return lines;
}

TEST(FlameGraph, KeepsTheWidestBoxesWithTheirCallers) {
  FlameGraph graph;
  graph.add("Rank", {{{"step", "wait"}, 50}, {{"step", "load", "read"}, 10}});
  graph.add("Rank", {{{"step", "wait"}, 20}});
  std::vector<FlameBox> boxes = graph.boxes();
  keep_widest_boxes(boxes, 5);
  EXPECT_THAT(described_boxes(boxes),
              testing::ElementsAre("0 Rank 0-80", "1 step 0-80", "2 load 0-10", "3 read 0-10",
                                   "2 wait 10-80"));
  // Boxes of equal width go together, or a callee might stay without its caller.
  keep_widest_boxes(boxes, 4);
  EXPECT_THAT(described_boxes(boxes),
              testing::ElementsAre("0 Rank 0-80", "1 step 0-80", "2 wait 10-80"));
}

}  // namespace
}  // namespace rayscope
