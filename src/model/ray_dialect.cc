#include "model/ray_dialect.h"

#include <utility>

#include "base/text.h"

namespace rayscope {

RayDialect RayDialect::of(std::string_view ray_version) {
  RayDialect dialect;
  const auto parts = split(ray_version, '.');
  const auto major = parts.size() < 2 ? std::nullopt : parse_int(parts[0]);
  const auto minor = major ? parse_int(parts[1]) : std::nullopt;
  if (!minor) return dialect;
  const auto is_before = [&](std::int64_t later_major, std::int64_t later_minor) {
    return std::pair(*major, *minor) < std::pair(later_major, later_minor);
  };

  if (is_before(2, 61)) {
    dialect.scrapes_are_harmless = false;
    dialect.agent_requires_token = false;
  }
  if (is_before(2, 57)) {
    dialect.channel_number_offset = 1;
    dialect.summarises_tasks_by_name = false;
  }
  if (is_before(2, 56)) dialect.publish_method = "/ray.rpc.InternalPubSubGcsService/GcsPublish";
  if (is_before(2, 55)) {
    dialect.has_fallback_strategies = false;
    dialect.has_local_mode_error_type = true;
    dialect.has_profiling_switch = false;
  }
  if (is_before(2, 54)) {
    dialect.can_look_up_tasks = false;
    dialect.has_readable_raylets = false;
  }
  if (is_before(2, 39)) dialect.has_readable_tasks = false;
  return dialect;
}

}  // namespace rayscope
