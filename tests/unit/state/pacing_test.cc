#include <gtest/gtest.h>

#include <semaphore>

#include "state/sources/paced_read.h"
#include "state/sources/push_coverage.h"
#include "state/usage.h"

namespace rayscope {
namespace {

TEST(PacedRead, ACheapTableIsReadForEachQuestion) {
  std::atomic<int> reads = 0;
  PacedRead paced("rows", [&]() -> Result<ReadCost> { return ReadCost{1us, ++reads}; });
  for (int i = 1; i <= 3; ++i) {
    EXPECT_FALSE(paced.refresh(after(1min))->partial());
    EXPECT_EQ(reads, i);
  }
}

TEST(PacedRead, SilenceLastsFromTheFirstFailedReadToTheNextAnswer) {
  std::atomic<bool> answers = false;
  PacedRead paced("rows", [&]() -> Result<ReadCost> {
    if (!answers) return fail(ErrorKind::Timeout, "silent");
    return ReadCost();
  });
  EXPECT_EQ(paced.unanswered_for(), 0s);
  EXPECT_FALSE(paced.refresh_now(after(1min)));
  const auto between = Clock::now();
  EXPECT_FALSE(paced.refresh_now(after(1min)));
  const auto since_between = Clock::now() - between;
  EXPECT_GT(paced.unanswered_for(), since_between);
  answers = true;
  EXPECT_TRUE(paced.refresh_now(after(1min)));
  EXPECT_EQ(paced.unanswered_for(), 0s);
}

TEST(PacedRead, AReadWithinTheLeewayIsShared) {
  std::atomic<int> reads = 0;
  PacedRead paced("rows", [&]() -> Result<ReadCost> { return ReadCost{1us, ++reads}; });
  for (int i = 0; i < 3; ++i) EXPECT_FALSE(paced.refresh(after(1min), false, 1min)->partial());
  EXPECT_EQ(reads, 1);
  EXPECT_FALSE(paced.refresh(after(1min))->partial());
  EXPECT_EQ(reads, 2);
}

TEST(PacedRead, ACostlyTableRestsHoweverManyAskButNotForAGet) {
  std::atomic<int> reads = 0;
  PacedRead paced("rows",
                  [&]() -> Result<ReadCost> { return ReadCost{1min, ++reads * 1'000'000LL}; });
  for (int i = 0; i < 100; ++i) EXPECT_FALSE(paced.refresh(after(1min))->partial());
  EXPECT_EQ(reads, 1);
  EXPECT_TRUE(paced.refresh_now(after(1min)));
  EXPECT_EQ(reads, 2);
}

TEST(PacedRead, ALargeTableThatIsReadInTheBackgroundIsWaitedForOnlyOnRequest) {
  std::atomic<int> reads = 0;
  std::binary_semaphore may_read(1);
  PacedRead paced("rows", [&]() -> Result<ReadCost> {
    may_read.acquire();
    ++reads;
    return ReadCost{100ms, 40'000};
  });
  EXPECT_FALSE(paced.refresh(after(1min))->partial());
  paced.set_background(true, 5);
  EXPECT_FALSE(paced.refresh(after(1min))->partial());
  EXPECT_EQ(reads, 1);
  EXPECT_TRUE(paced.refresh(after(1ms), true)->partial());
  paced.set_background(false);
  may_read.release();
}

TEST(PacedRead, ATableIsReadAgainAfterAnException) {
  std::atomic<int> reads = 0;
  PacedRead paced("rows", [&]() -> Result<ReadCost> {
    if (++reads == 1) throw std::runtime_error("a bug");
    return ReadCost();
  });
  const Status first = paced.refresh_now(after(1min));
  ASSERT_FALSE(first);
  EXPECT_EQ(first.error().kind, ErrorKind::Internal);
  EXPECT_TRUE(paced.refresh_now(after(1min)));
}

TEST(PushCoverage, NeedsTheGcsOnlyAfterAGapOrForANodeThatDoesNotPush) {
  Clock::time_point now{1h};
  PushCoverage coverage(now);
  std::vector<NodeInfo> nodes = {{"a"}};
  AgentHello hello{.node_id = "a", .incarnation = "first"};
  // Whether a read that began just before this moment is enough.
  const auto needs_gcs_after = [&](Clock::duration wait) {
    now += wait;
    coverage.note_hello(hello, now);
    return coverage.needs_gcs(nodes, now - 1ms, now);
  };
  EXPECT_TRUE(coverage.needs_gcs(nodes, std::nullopt, now));
  EXPECT_FALSE(needs_gcs_after(1s));
  hello.incarnation = "second";
  EXPECT_TRUE(needs_gcs_after(1s));
  EXPECT_FALSE(needs_gcs_after(3s));
  hello.dropped_events = 5;
  EXPECT_TRUE(needs_gcs_after(1s));
  EXPECT_FALSE(needs_gcs_after(3s));
  nodes.push_back({"stock"});
  EXPECT_FALSE(needs_gcs_after(1s));
  EXPECT_TRUE(needs_gcs_after(4s));
  nodes.back().alive = false;
  EXPECT_FALSE(needs_gcs_after(3s));
}

TEST(Usage, NamesInsideAPlacementGroupReadAsPlainOnes) {
  const std::string id(36, 'a');
  std::string group_id;
  const Amounts held = {{"CPU_group_" + id, 1},
                        {"CPU_group_0_" + id, 1},
                        {"bundle_group_" + id, 0.001},
                        {"my_group_2", 3}};
  EXPECT_EQ(format_amounts(without_group_names(held, group_id)), "{CPU: 1, my_group_2: 3}");
  EXPECT_EQ(group_id, id);
}

}  // namespace
}  // namespace rayscope
