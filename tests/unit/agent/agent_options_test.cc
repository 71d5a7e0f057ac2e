#include "agent/agent_options.h"

#include <gmock/gmock.h>

namespace rayscope {
namespace {

Result<AgentOptions> parse_with(std::vector<std::string> extra) {
  extra.insert(extra.begin(), {"--node-id=ab12", "--node-ip-address=10.0.0.2", "--session-dir=/s",
                               "--log-dir=/s/logs", "--gcs-address=10.0.0.1:6379"});
  return parse_agent_options(extra);
}

TEST(AgentOptions, ReadsTheRayletsFlagsAndSkipsUnknownOnes) {
  const auto options = parse_with(
      {"--head", "--grpc-port=70", "--future=1", "--session-name=a=b", "--ray-version=2.54.0"});
  ASSERT_TRUE(options.has_value());
  EXPECT_TRUE(options->is_head);
  EXPECT_EQ(options->grpc_port, 70);
  EXPECT_EQ(options->gcs, (Address{"10.0.0.1", 6379}));
  EXPECT_EQ(options->session_name, "a=b");
  EXPECT_FALSE(options->dialect().agent_requires_token);
  EXPECT_TRUE(options->dialect().has_readable_raylets);
}

TEST(AgentOptions, NamesTheFlagAtFault) {
  EXPECT_THAT(parse_with({"--grpc-port=70000"}).error().message, testing::HasSubstr("--grpc-port"));
  EXPECT_THAT(parse_with({"--node-id=../x"}).error().message, testing::HasSubstr("--node-id"));
  EXPECT_THAT(parse_agent_options({}).error().message, testing::HasSubstr("--node-id"));
}

}  // namespace
}  // namespace rayscope
