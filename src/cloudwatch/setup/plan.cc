#include "cloudwatch/setup/plan.h"

#include <re2/re2.h>

#include "base/text.h"
#include "cloudwatch/config/alarm_file.h"
#include "cloudwatch/config/dashboard_file.h"
#include "cloudwatch/config/parameters.h"
#include "cloudwatch/metrics/host_readings.h"
#include "cloudwatch/metrics/ray_selection.h"
#include "cloudwatch/node_facts.h"

namespace rayscope::cloudwatch {
namespace {

// {instance_id} stays, for each node to fill in.
Status add_parameter(Plan& plan, std::string_view kind, const ConfigText& file,
                     const Placeholders& placeholders) {
  TRY_ASSIGN(Json json, parse_config_json(file));
  fill_in(json, placeholders);
  const std::string value = parameter_value(json);
  if (value.size() > kMaxParameterBytes) {
    return invalid("{} has {} bytes without its spaces, and Parameter Store holds {}.", file.name,
                   value.size(), kMaxParameterBytes);
  }
  plan.parameters[parameter_name(kind, plan.cluster.name)] = value;
  return {};
}

Status add_dashboard(Plan& plan, const ConfigText& file, const Placeholders& placeholders) {
  TRY_ASSIGN(Json body, parse_dashboard_file(file, placeholders));
  if (file.bytes.find("{instance_id}") != std::string::npos) {
    const std::string id(*find_field(node_facts(""), "{instance_id}"));
    fill_in(body, {{"{instance_id}", id}});
    plan.warnings.push_back(fmt::format("{}: {{instance_id}} is this machine, {}.", file.name, id));
  }
  plan.dashboard = to_json(body);
  // No agent reads this copy.
  if (const Status stored = add_parameter(plan, "dashboard", file, placeholders); !stored) {
    plan.warnings.push_back(stored.error().message + " The dashboard is made all the same.");
  }
  return {};
}

using Series = std::pair<std::string, Dimensions>;

// The series that a machine with this many cores and disks would send.
std::set<Series> host_series(const HostMetricsConfig& host, int cores, int disks) {
  std::set<Series> series;
  for (const HostSection& section : host.sections) {
    std::vector<Reading> readings(1);
    if (section.name == "cpu" || section.name == "disk") {
      const bool is_cpu = section.name == "cpu";
      const std::size_t named = is_cpu ? 0 : section.resources.size();
      readings.resize((section.takes_all_resources() ? (is_cpu ? cores : disks) : named) +
                      (is_cpu && section.total_cpu ? 1 : 0));
      for (std::size_t index = 0; index < readings.size(); ++index) {
        Dimensions& dimensions = readings[index].dimensions;
        dimensions[is_cpu ? "cpu" : "path"] = std::to_string(index);
        if (!is_cpu) dimensions["fstype"] = "ext4";
        if (!is_cpu && !section.drop_device) dimensions["device"] = std::to_string(index);
      }
    }
    for (Reading& reading : readings) {
      for (const Measurement& measured : section.measurements) reading.fields[measured.field] = 0;
    }
    for (const Point& point : host_points(section, host.aggregations, readings)) {
      series.emplace(point.name, point.dimensions);
    }
  }
  return series;
}

// An alarm must name all dimensions of its series, except `${aws:...}` ones that may be empty.
bool watches(const Json& alarm, const Series& series) {
  if (text_of(member(alarm, "MetricName")) != series.first) return false;
  Dimensions unnamed = series.second;
  for (const Json& dimension : elements(member(alarm, "Dimensions"))) {
    if (unnamed.erase(std::string(text_of(member(dimension, "Name")))) == 0) return false;
  }
  return std::ranges::all_of(unnamed, [](const auto& dimension) {
    return dimension.second.starts_with("${aws:") && dimension.second != "${aws:InstanceId}";
  });
}

// CloudWatch accepts an alarm on a series that nothing sends, but that alarm can never fire.
void warn_of_alarms_without_data(Plan& plan, const std::string& file) {
  const std::set<Series> sent = host_series(plan.agent.host, 1, 1);
  for (const Json& alarm : plan.alarms) {
    const std::string_view space = text_of(member(alarm, "Namespace"));
    const bool is_ours = space == plan.agent.host.space;
    if ((!is_ours && space != "CWAgent") || space == plan.agent.ray.space) continue;
    if (is_ours &&
        std::ranges::any_of(sent, [&](const Series& one) { return watches(alarm, one); }))
      continue;
    plan.warnings.push_back(fmt::format(
        "{}: the alarm {} will get no data from the agents, which send {}.", file,
        text_of(member(alarm, "AlarmName")),
        is_ours
            ? fmt::format("no {} with just those dimensions", text_of(member(alarm, "MetricName")))
            : "to the namespace " + plan.agent.host.space));
  }
}

}  // namespace

Result<Plan> make_plan(const std::string& path) {
  TRY_ASSIGN(const ConfigSet set, load_config_set(path));
  Plan plan{set.cluster};
  if (set.agent) {
    TRY_ASSIGN(plan.agent, parse_agent_file(*set.agent, set.placeholders()));
    plan.warnings = plan.agent.warnings;
    TRY(add_parameter(plan, "agent", *set.agent, set.placeholders()));
  }
  if (set.alarms) {
    TRY_ASSIGN(plan.alarms, parse_alarm_file(*set.alarms, set.placeholders()));
    if (set.agent) warn_of_alarms_without_data(plan, set.alarms->name);
    TRY(add_parameter(plan, "alarm", *set.alarms, set.placeholders()));
  }
  if (set.dashboard) TRY(add_dashboard(plan, *set.dashboard, set.placeholders()));
  return plan;
}

std::vector<std::string> estimate_series(const Plan& plan) {
  std::vector<std::string> lines(1);
  const std::size_t host = host_series(plan.agent.host, 1, 1).size();
  if (const auto more = host_series(plan.agent.host, 2, 1).size() - host; more > 0) {
    lines.push_back(fmt::format("and {} for each CPU after the first", more));
  }
  if (const auto more = host_series(plan.agent.host, 1, 2).size() - host; more > 0) {
    lines.push_back(fmt::format("and {} for each mount after the first", more));
  }
  std::set<std::pair<std::string, std::vector<std::string>>> exact;
  for (const Declaration& entry : plan.agent.ray.declarations) {
    for (const Pattern& selector : entry.selectors) {
      for (const auto& names : entry.dimension_sets) {
        const auto is_fixed = [](const auto& name) { return name == "instance" || name == "job"; };
        if (RE2::FullMatch(selector->pattern(), R"(\^\w+\$)") &&
            std::ranges::all_of(names, is_fixed)) {
          exact.emplace(selector->pattern(), names);
        } else {
          lines.push_back(fmt::format("and all that {} selects by [{}], up to {} a node in all",
                                      quote(selector->pattern()), join(names, ", "),
                                      kMaxRaySeries));
        }
      }
    }
  }
  const auto count = static_cast<std::int64_t>(host + exact.size());
  lines[0] = fmt::format("{} a node", count);
  if (const auto workers = plan.cluster.max_workers.value_or(-1);
      workers >= 0 && workers < 1 << 20) {
    lines[0] += fmt::format(", {} at max_workers", count * (workers + 1));
  }
  return lines;
}

std::set<std::string> log_group_prefixes(const AgentConfig& agent) {
  std::set<std::string> prefixes;
  for (const LogSource& source : agent.logs) {
    prefixes.insert(source.group.substr(0, source.group.find('{')));
  }
  return prefixes;
}

}  // namespace rayscope::cloudwatch
