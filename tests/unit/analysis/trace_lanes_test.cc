#include "analysis/trace_lanes.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <random>

namespace rayscope {
namespace {

using testing::ElementsAre;
using Spans = std::vector<Interval>;

TEST(TraceLanes, PartsNestInTheirTaskAndOtherTasksDoNot) {
  TraceLanes lanes;
  EXPECT_THAT(lanes.place(Spans{{10, 50}, {10, 20}, {20, 50}, {30, 30}}), ElementsAre(0, 0, 0, 0));
  EXPECT_THAT(lanes.place(Spans{{22, 28}, {23, 24}}), ElementsAre(1, 1));
  EXPECT_THAT(lanes.place(Spans{{0, 10}}), ElementsAre(0));
  EXPECT_THAT(lanes.place(Spans{{50, 90}, {55, 70}, {60, 80}}), ElementsAre(0, 0, 1));
}

TEST(TraceLanes, AWorkerThatDoesOneThingAtATimeKeepsOneLane) {
  TraceLanes lanes;
  for (std::int64_t task = 5000; task > 0; --task) {
    if (task == 4000) continue;
    ASSERT_THAT(lanes.place(Spans{{task * 100, task * 100 + 90 + task % 7}}), ElementsAre(0));
  }
  EXPECT_THAT(lanes.place(Spans{{400'000, 400'090}}), ElementsAre(0));
}

RC_GTEST_PROP(TraceLanes, SpansOfALaneNestOrFollowEachOther, (unsigned seed)) {
  struct Placed {
    Interval time;
    int task;
  };
  std::mt19937 random(seed);
  const auto below = [&](unsigned most) { return static_cast<std::int64_t>(random() % most); };
  TraceLanes lanes;
  std::map<std::size_t, std::vector<Placed>> by_lane;
  for (int task = 0; task < 400; ++task) {
    Spans spans;
    const std::int64_t start = below(10'000);
    for (std::int64_t count = 1 + below(4); count > 0; --count) {
      const std::int64_t from = start + below(10);
      spans.push_back({from, from + below(10)});
    }
    std::ranges::sort(spans, TraceLanes::comes_before);
    const auto places = lanes.place(spans);
    for (std::size_t i = 0; i < spans.size(); ++i) by_lane[places[i]].push_back({spans[i], task});
  }
  for (auto& [lane, spans] : by_lane) {
    std::ranges::sort(spans, TraceLanes::comes_before, &Placed::time);
    std::vector<Placed> open;
    for (const Placed& span : spans) {
      while (!open.empty() && open.back().time.end <= span.time.start) open.pop_back();
      if (!open.empty()) {
        RC_ASSERT(open.back().task == span.task);
        RC_ASSERT(open.back().time.end >= span.time.end);
      }
      open.push_back(span);
    }
  }
}

}  // namespace
}  // namespace rayscope
