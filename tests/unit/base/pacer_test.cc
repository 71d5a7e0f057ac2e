#include "base/pacer.h"

#include <gtest/gtest.h>

namespace rayscope {
namespace {

TEST(Pacer, PlausibleWorkCountsInFull) {
  Pacer pacer(19);
  EXPECT_EQ(pacer.rest_after(2s, 5s), 38s);
  EXPECT_EQ(pacer.rest_after(1ms, 5s), 19ms);
}

TEST(Pacer, AStallIsNotTakenForCostlyWork) {
  Pacer pacer(10);
  EXPECT_EQ(pacer.rest_after(1h, 100ms), 1s);
  EXPECT_EQ(pacer.rest_after(1ms, 100ms), 10ms);
  EXPECT_EQ(pacer.rest_after(1h, 100ms), 1s);
}

TEST(Pacer, WorkThatStaysSlowSoonCountsInFull) {
  Pacer pacer(10);
  for (const auto rest : {1s, 2s, 4s, 7s, 7s}) EXPECT_EQ(pacer.rest_after(700ms, 100ms), rest);
}

}  // namespace
}  // namespace rayscope
