#include "cloudwatch/config/config_set.h"

#include <filesystem>

#include "aws/profiles.h"
#include "base/system.h"

namespace rayscope::cloudwatch {
namespace {

Result<std::optional<ConfigText>> load_named_file(const std::string& name,
                                                  const std::string& cluster_path) {
  if (name.empty()) return std::optional<ConfigText>();
  const std::string here = aws::expand_home(name);
  const std::string beside =
      std::filesystem::path(aws::expand_home(cluster_path)).parent_path() / here;
  for (const std::string& path : {here, beside}) {
    auto bytes = read_file(path, kMaxConfigBytes);
    if (bytes) return std::optional(ConfigText{path, *std::move(bytes)});
    if (bytes.error().kind != ErrorKind::NotFound) return invalid("{}", bytes.error().message);
  }
  return fail(ErrorKind::NotFound,
              "{} names {}, which is neither in the working directory nor beside it.", cluster_path,
              name);
}

}  // namespace

Placeholders ConfigSet::placeholders() const {
  return {{"{cluster_name}", cluster.name}, {"{region}", cluster.region}};
}

Result<ClusterFile> load_cluster_file(const std::string& path) {
  auto bytes = read_file(aws::expand_home(path), kMaxConfigBytes);
  if (!bytes) return invalid("{}", bytes.error().message);
  return parse_cluster_file({path, *std::move(bytes)});
}

Result<ConfigSet> load_config_set(const std::string& path) {
  ConfigSet set;
  TRY_ASSIGN(set.cluster, load_cluster_file(path));
  TRY_ASSIGN(set.agent, load_named_file(set.cluster.agent_path, path));
  TRY_ASSIGN(set.dashboard, load_named_file(set.cluster.dashboard_path, path));
  TRY_ASSIGN(set.alarms, load_named_file(set.cluster.alarm_path, path));
  return set;
}

}  // namespace rayscope::cloudwatch
