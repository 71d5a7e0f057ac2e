#include "agent/process/agent_log.h"

#include <gtest/gtest.h>

#include "base/system.h"
#include "logs/scratch_folder.h"

namespace rayscope {
namespace {

// Redirects stderr, so it runs in a process of its own.
[[noreturn]] void log_four_full_files(const std::string& folder) {
  const AgentLog log({.log_dir = folder, .log_rotate_bytes = 4, .log_backup_count = 2});
  for (const char* line : {"one\n", "two\n", "three\n", "4\n"}) {
    std::ignore = std::fputs(line, stderr);
    log.keep_bounded();
  }
  std::_Exit(0);
}

TEST(AgentLogDeathTest, KeepsRaysNumberOfBackups) {
  const ScratchFolder folder;
  EXPECT_EXIT(log_four_full_files(folder.path()), testing::ExitedWithCode(0), "");
  EXPECT_EQ(*read_file(folder / "dashboard_agent.log"), "4\n");
  EXPECT_EQ(*read_file(folder / "dashboard_agent.log.1"), "three\n");
  EXPECT_EQ(*read_file(folder / "dashboard_agent.log.2"), "two\n");
  EXPECT_FALSE(read_file(folder / "dashboard_agent.log.3").has_value());
}

}  // namespace
}  // namespace rayscope
