#include "base/child_process.h"

#include <gtest/gtest.h>

namespace rayscope {
namespace {

TEST(RunToEnd, GivesTheOutputAndTheExitCode) {
  const auto result = run_to_end({"sh", "-c", "echo out; echo err >&2; exit 3"}, after(60s), 100);
  EXPECT_EQ(result->output, "out\nerr\n");
  EXPECT_EQ(result->exit_code, 3);
  EXPECT_EQ(run_to_end({"sh", "-c", "kill -TERM $$"}, after(60s), 100)->exit_code, 143);
}

TEST(RunToEnd, NamesWhatWentWrong) {
  EXPECT_EQ(run_to_end({"no-such-program"}, after(60s), 100).error().kind, ErrorKind::NotFound);
  EXPECT_EQ(run_to_end({"sleep", "600"}, after(20ms), 100).error().kind, ErrorKind::Timeout);
  EXPECT_EQ(run_to_end({"yes"}, after(60s), 100).error().kind, ErrorKind::Overloaded);
}

}  // namespace
}  // namespace rayscope
