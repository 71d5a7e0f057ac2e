#include "net/lazy_host.h"

#include <gmock/gmock.h>

#include <future>

#include "base/system.h"
#include "logs/scratch_folder.h"

namespace rayscope {
namespace {

// The "Python" is a shell script, which notes each of its starts in the log.
LazyHost::Options host_running(const ScratchFolder& folder, const std::string& commands) {
  folder.append("python", "#!/bin/sh\necho started >&2\n" + commands);
  std::filesystem::permissions(folder / "python", std::filesystem::perms::owner_all);
  return {folder / "python", "unused", folder / "log", [] { return std::vector<std::string>(); }};
}

std::vector<Result<LazyHost::Lease>> lease_from_many_threads(LazyHost& host) {
  std::vector<std::future<Result<LazyHost::Lease>>> calls(8);
  for (auto& call : calls) call = std::async(std::launch::async, &LazyHost::lease, &host);
  std::vector<Result<LazyHost::Lease>> leases;
  leases.reserve(calls.size());
  for (auto& call : calls) leases.push_back(call.get());
  return leases;
}

TEST(LazyHost, ConcurrentCallersShareOneStart) {
  const ScratchFolder folder;
  LazyHost host(host_running(folder, "printf '\\nrayscope-port 1234\\n'; read line"));
  for (const auto& lease : lease_from_many_threads(host)) EXPECT_EQ(lease->address.port, 1234);
  EXPECT_EQ(*read_file(folder / "log"), "started\n");
}

TEST(LazyHost, EachCallerLearnsOfAFailedStart) {
  const ScratchFolder folder;
  LazyHost host(host_running(folder, "exit 1"));
  for (const auto& lease : lease_from_many_threads(host)) {
    EXPECT_THAT(lease.error().message, testing::HasSubstr("did not start"));
  }
}

}  // namespace
}  // namespace rayscope
