#include "model/ray_dialect.h"

#include <optional>
#include <utility>

#include "base/text.h"

namespace rayscope {
namespace {

// The major and minor numbers. A patch release is treated like the release that it mends.
using RayRelease = std::pair<std::int64_t, std::int64_t>;

std::optional<RayRelease> parse_release(std::string_view version) {
  const auto parts = split(version, '.');
  if (parts.size() < 2) return std::nullopt;
  const auto major = parse_int(parts[0]);
  const auto minor = parse_int(parts[1]);
  if (!major || !minor) return std::nullopt;
  return RayRelease(*major, *minor);
}

}  // namespace

RayDialect RayDialect::of(std::string_view ray_version) {
  RayDialect dialect;
  const auto release = parse_release(ray_version);
  if (!release || release > parse_release(kNewestKnownRay)) return dialect;
  const auto is_before = [&](std::string_view later) { return release < parse_release(later); };

  dialect.support = is_before(kOldestSupportedRay) ? RaySupport::TooOld : RaySupport::Known;
  if (is_before("2.61")) dialect.agent_requires_token = false;
  if (is_before("2.58")) dialect.pushes_task_details = false;
  if (is_before("2.57")) {
    dialect.scrapes_are_harmless = false;
    dialect.channel_number_offset = 1;
    dialect.summarises_tasks_by_name = false;
  }
  if (is_before("2.56")) {
    dialect.publish_method = "/ray.rpc.InternalPubSubGcsService/GcsPublish";
    dialect.subscribe_method = "/ray.rpc.InternalPubSubGcsService/GcsSubscriberCommandBatch";
    dialect.poll_method = "/ray.rpc.InternalPubSubGcsService/GcsSubscriberPoll";
    dialect.has_profiling_switch = false;
  }
  if (is_before("2.55")) {
    dialect.has_fallback_strategies = false;
    dialect.has_local_mode_error_type = true;
    dialect.pushes_only_the_tasks_node = false;
  }
  if (is_before("2.54")) {
    dialect.can_look_up_tasks = false;
    dialect.has_readable_raylets = false;
  }
  if (is_before("2.39")) dialect.has_readable_tasks = false;
  return dialect;
}

}  // namespace rayscope
