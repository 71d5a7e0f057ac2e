#include "agent/process/supervisor.h"

#include <gtest/gtest.h>

namespace rayscope {
namespace {

TEST(RestartPause, GrowsButStaysUnderTwoSeconds) {
  EXPECT_LT(restart_pause(1), restart_pause(2));
  EXPECT_LT(restart_pause(2), restart_pause(1'000'000));
  EXPECT_LT(restart_pause(1'000'000), 2s);
}

}  // namespace
}  // namespace rayscope
