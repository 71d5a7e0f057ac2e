#include "model/ray_dialect.h"

#include <gmock/gmock.h>

#include <functional>
#include <string>

namespace rayscope {
namespace {

TEST(RayDialect, SupportsFromTheOldestToTheNewestKnownRelease) {
  for (const char* version : {"1.99.0", "2.6.1", "2.39.0", "2.53.9"})
    EXPECT_EQ(RayDialect::of(version).support, RaySupport::TooOld) << version;
  for (const char* version : {"2.54.0", "2.58.1", "2.60.0rc1", "2.61", "2.61.3"})
    EXPECT_EQ(RayDialect::of(version).support, RaySupport::Known) << version;
}

TEST(RayDialect, ANewerOrUnreadableVersionIsUnknownAndSpeaksAsTheNewest) {
  const RayDialect newest = RayDialect::of(kNewestKnownRay);
  for (const char* version : {"2.62.0", "2.100.0", "3.0.0.dev0", "", "2", "2.", "two.54"}) {
    const RayDialect dialect = RayDialect::of(version);
    EXPECT_EQ(dialect.support, RaySupport::Unknown) << version;
    EXPECT_STREQ(dialect.publish_method, newest.publish_method) << version;
    EXPECT_EQ(dialect.channel_number_offset, newest.channel_number_offset) << version;
    EXPECT_TRUE(dialect.agent_requires_token && dialect.has_readable_tasks) << version;
  }
}

// Expects `holds` to be false for every release from 2.30 until `first_minor`, and then true.
template <typename Predicate>
void expect_since(int first_minor, const Predicate& holds) {
  for (int minor = 30; minor < 70; ++minor) {
    const std::string version = "2." + std::to_string(minor) + ".1";
    EXPECT_EQ(std::invoke(holds, RayDialect::of(version)), minor >= first_minor)
        << version << ", for a change in 2." << first_minor;
  }
}

TEST(RayDialect, EachDifferenceStartsAtItsRelease) {
  expect_since(39, &RayDialect::has_readable_tasks);
  expect_since(54, &RayDialect::can_look_up_tasks);
  expect_since(54, &RayDialect::has_readable_raylets);
  expect_since(55, &RayDialect::has_fallback_strategies);
  expect_since(55, &RayDialect::pushes_only_the_tasks_node);
  expect_since(56, &RayDialect::has_profiling_switch);
  expect_since(55, [](const RayDialect& ray) { return !ray.has_local_mode_error_type; });
  expect_since(56, [](const RayDialect& ray) {
    return std::string_view(ray.publish_method).starts_with("/ray.rpc.ObservabilityPubSubService/");
  });
  expect_since(57, [](const RayDialect& ray) { return ray.channel_number_offset == 0; });
  expect_since(57, &RayDialect::summarises_tasks_by_name);
  expect_since(57, &RayDialect::scrapes_are_harmless);
  expect_since(58, &RayDialect::pushes_task_details);
  expect_since(61, &RayDialect::agent_requires_token);
}

}  // namespace
}  // namespace rayscope
