#include "base/text.h"
#include "cloudwatch/alarms.h"
#include "cloudwatch/config/parameters.h"
#include "cloudwatch/logs/batch.h"
#include "cloudwatch/setup/plan.h"
#include "cloudwatch/setup/setup.h"

namespace rayscope::cloudwatch {
namespace {

constexpr std::size_t kMaxDifferences = 20;
constexpr const char* kParameter = "parameter";
constexpr const char* kDashboard = "dashboard";

// A parameter or a dashboard.
struct AwsResource {
  std::string kind;
  std::string name;

  auto operator<=>(const AwsResource&) const = default;
};

std::map<AwsResource, std::string> resources_in(const Plan& plan) {
  std::map<AwsResource, std::string> resources;
  for (const auto& [name, value] : plan.parameters) resources[{kParameter, name}] = value;
  if (!plan.dashboard.empty())
    resources[{kDashboard, plan.cluster.dashboard_name}] = plan.dashboard;
  return resources;
}

Result<std::optional<std::string>> fetch(const Aws& aws, const AwsResource& resource) {
  if (resource.kind == kParameter) return get_parameter(aws, resource.name);
  const auto reply =
      aws.call(Service::Monitoring, "GetDashboard", {{"DashboardName", resource.name}});
  TRY(unless_missing(reply));
  if (!reply) return std::optional<std::string>();
  return std::optional(std::string(text_of(member(*reply, "DashboardBody"))));
}

Status store(const Aws& aws, const AwsResource& resource, const std::string& value,
             const Progress& progress) {
  if (resource.kind == kParameter) return put_parameter(aws, resource.name, value);
  TRY_ASSIGN(const Json reply,
             aws.call(Service::Monitoring, "PutDashboard",
                      {{"DashboardName", resource.name}, {"DashboardBody", value}}));
  for (const Json& note : elements(member(reply, "DashboardValidationMessages"))) {
    progress.warning(fmt::format("CloudWatch saved the dashboard, but says of {}: {}",
                                 text_of(member(note, "DataPath")),
                                 text_of(member(note, "Message"))));
  }
  return {};
}

Status remove_resource(const Aws& aws, const AwsResource& resource, const Progress& progress) {
  if (!progress.dry_run) {
    JsonObject request;
    request["DashboardNames"].emplace_array().emplace_back(resource.name);
    TRY(resource.kind == kParameter
            ? delete_parameter(aws, resource.name)
            : unless_missing(aws.call(Service::Monitoring, "DeleteDashboards", request)));
  }
  progress.item({resource.kind, resource.name, "delete"});
  return {};
}

// The list of what `apply` has created, as opposed to overwritten, is a parameter too.
Result<std::set<AwsResource>> fetch_created(const Aws& aws, const std::string& cluster) {
  TRY_ASSIGN(const auto value, get_parameter(aws, parameter_name("rayscope", cluster)));
  const std::string text = value.value_or("");
  std::set<AwsResource> resources;
  for (const std::string_view word : split(text, ' ')) {
    const auto parts = split(word, ':');
    if (parts.size() == 2) resources.insert({std::string(parts[0]), std::string(parts[1])});
  }
  return resources;
}

Status store_created(const Aws& aws, const std::string& cluster,
                     const std::set<AwsResource>& resources) {
  std::vector<std::string> words;
  for (const auto& [kind, name] : resources) words.push_back(kind + ":" + name);
  const std::string name = parameter_name("rayscope", cluster);
  return words.empty() ? delete_parameter(aws, name) : put_parameter(aws, name, join(words, " "));
}

void compare(const Json& before, const Json& now, const std::string& path,
             std::vector<std::string>& lines) {
  static const Json kNull;
  if (before == now || lines.size() > kMaxDifferences) return;
  if (before.is_object() && now.is_object()) {
    std::set<std::string> keys;
    for (const Json* side : {&before, &now}) {
      for (const auto& entry : members(*side)) keys.emplace(entry.key());
    }
    for (const std::string& key : keys) {
      compare(member(before, key), member(now, key), path.empty() ? key : path + "." + key, lines);
    }
  } else if (before.is_array() && now.is_array()) {
    for (std::size_t at = 0; at < std::max(elements(before).size(), elements(now).size()); ++at) {
      const auto item = [&](const Json& list) -> const Json& {
        return at < elements(list).size() ? elements(list)[at] : kNull;
      };
      compare(item(before), item(now), fmt::format("{}[{}]", path, at), lines);
    }
  } else if (to_json(before) != to_json(now)) {
    const auto shown = [](const Json& value) {
      return value.is_null() ? "nothing" : quote(to_json(value));
    };
    lines.push_back(lines.size() == kMaxDifferences
                        ? "and more"
                        : fmt::format("{}: {} -> {}", path, shown(before), shown(now)));
  }
}

std::vector<std::string> differences(const std::string& before, const std::string& now) {
  const auto old_json = parse_json(before);
  if (!old_json) return {"it was not JSON"};
  std::vector<std::string> lines;
  compare(*old_json, *parse_json(now), "", lines);
  return lines;
}

// Maps the name of each of the cluster's log groups to whether rayscope created it.
Result<std::map<std::string, bool>> list_log_groups(const Aws& aws, const std::string& cluster,
                                                    const AgentConfig& agent) {
  const std::set<std::string> configured = log_group_prefixes(agent);
  std::set<std::string> prefixes = configured;
  prefixes.insert(cluster);
  prefixes.erase("");
  std::map<std::string, bool> groups;
  for (const std::string& prefix : prefixes) {
    TRY_ASSIGN(const JsonArray listed, aws.list(Service::Logs, "DescribeLogGroups",
                                                {{"logGroupNamePrefix", prefix}}, "logGroups"));
    for (const Json& group : listed) {
      const std::string name(text_of(member(group, "logGroupName")));
      if (groups.contains(name)) continue;
      const std::string arn = replace_all(text_of(member(group, "arn")), ":*", "");
      TRY_ASSIGN(const Json reply,
                 aws.call(Service::Logs, "ListTagsForResource", {{"resourceArn", arn}}));
      const bool is_ours = text_of(member(member(reply, "tags"), kOwnerTag)) == cluster;
      if (is_ours || configured.contains(name)) groups[name] = is_ours;
    }
  }
  return groups;
}

}  // namespace

Status apply(const std::string& path, const Progress& progress) {
  TRY_ASSIGN(const Plan plan, make_plan(path));
  for (const std::string& warning : plan.warnings) progress.warning(warning);
  const Aws aws(plan.cluster.region, kCommandAttempts);
  const auto wanted = resources_in(plan);
  TRY_ASSIGN(std::set<AwsResource> created, fetch_created(aws, plan.cluster.name));
  for (const auto& [resource, value] : wanted) {
    TRY_ASSIGN(const auto current, fetch(aws, resource));
    Item item{resource.kind, resource.name, "create"};
    if (current) {
      item.details = differences(*current, value);
      item.state = item.details.empty() ? "unchanged" : "update";
    }
    if (!progress.dry_run && item.state != "unchanged") {
      if (!current && created.insert(resource).second)
        TRY(store_created(aws, plan.cluster.name, created));
      TRY(store(aws, resource, value, progress));
    }
    progress.item(item);
  }
  for (const AwsResource& resource : std::set(created)) {
    if (wanted.contains(resource)) continue;
    TRY(remove_resource(aws, resource, progress));
    created.erase(resource);
    if (!progress.dry_run) TRY(store_created(aws, plan.cluster.name, created));
  }
  const std::vector<std::string> series = estimate_series(plan);
  progress.item({"alarms", fmt::format("{} a node", plan.alarms.size()), "expect"});
  progress.item({"series", series[0], "expect", {series.begin() + 1, series.end()}});
  return {};
}

Status show_status(const std::string& path, const Progress& progress) {
  TRY_ASSIGN(const Plan plan, make_plan(path));
  const Aws aws(plan.cluster.region, kCommandAttempts);
  for (const auto& [resource, value] : resources_in(plan)) {
    TRY_ASSIGN(const auto current, fetch(aws, resource));
    Item item{resource.kind, resource.name, "missing"};
    if (current) {
      item.details = differences(*current, value);
      item.state = item.details.empty() ? "current" : "outdated";
    }
    progress.item(item);
  }
  TRY_ASSIGN(const JsonArray alarms, list_alarms(aws, plan.cluster.name));
  for (const Json& alarm : alarms) {
    progress.item({"alarm", std::string(text_of(member(alarm, "AlarmName"))),
                   std::string(text_of(member(alarm, "StateValue")))});
  }
  TRY_ASSIGN(const auto groups, list_log_groups(aws, plan.cluster.name, plan.agent));
  for (const auto& [name, is_ours] : groups) {
    TRY_ASSIGN(const JsonArray streams, aws.list(Service::Logs, "DescribeLogStreams",
                                                 {{"logGroupName", name}}, "logStreams"));
    progress.item({"log group", name, fmt::format("{} streams", streams.size())});
  }
  for (const std::string& space : std::set{plan.agent.host.space, plan.agent.ray.space}) {
    if (space.empty()) continue;
    TRY_ASSIGN(const JsonArray series,
               aws.list(Service::Monitoring, "ListMetrics", {{"Namespace", space}}, "Metrics"));
    progress.item({"namespace", space, fmt::format("{} series", series.size())});
  }
  return {};
}

Status destroy(const std::string& path, bool with_logs, const Progress& progress) {
  // The JSON files may be broken or gone by now.
  TRY_ASSIGN(const ClusterFile cluster, load_cluster_file(path));
  const auto loaded = make_plan(path);
  const Plan plan = loaded ? *loaded : Plan{cluster};
  const Aws aws(cluster.region, kCommandAttempts);

  TRY_ASSIGN(const std::set<AwsResource> created, fetch_created(aws, cluster.name));
  for (const AwsResource& resource : created) TRY(remove_resource(aws, resource, progress));
  if (!progress.dry_run) TRY(store_created(aws, cluster.name, {}));
  for (const auto& [resource, value] : resources_in(plan)) {
    if (created.contains(resource)) continue;
    TRY_ASSIGN(const auto current, fetch(aws, resource));
    if (current)
      progress.item({resource.kind, resource.name, "keep", {"rayscope did not create it"}});
  }

  TRY_ASSIGN(const JsonArray alarms, list_alarms(aws, cluster.name));
  std::vector<std::string> names;
  for (const Json& alarm : alarms) names.emplace_back(text_of(member(alarm, "AlarmName")));
  if (!progress.dry_run) TRY(delete_alarms(aws, names));
  for (const std::string& name : names) progress.item({"alarm", name, "delete"});

  TRY_ASSIGN(const auto groups, list_log_groups(aws, cluster.name, plan.agent));
  for (const auto& [name, is_ours] : groups) {
    if (!is_ours || !with_logs) {
      progress.item({"log group",
                     name,
                     "keep",
                     {is_ours ? "--logs deletes it" : "rayscope did not create it"}});
      continue;
    }
    if (!progress.dry_run) {
      TRY(unless_missing(aws.call(Service::Logs, "DeleteLogGroup", {{"logGroupName", name}})));
    }
    progress.item({"log group", name, "delete"});
  }
  return {};
}

}  // namespace rayscope::cloudwatch
