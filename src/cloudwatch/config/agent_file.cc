#include "cloudwatch/config/agent_file.h"

#include <re2/re2.h>

#include <array>

#include "base/text.h"

namespace rayscope::cloudwatch {
namespace {

constexpr std::size_t kMaxDimensions = 30;
constexpr std::int64_t kMaxSeconds = 172'800;
constexpr std::int64_t kMaxPatternMemory = 256 << 10;

constexpr std::array kRetentionDays{-1,   1,    3,    5,    7,    14,   30,  60,
                                    90,   120,  150,  180,  365,  400,  545, 731,
                                    1096, 1827, 2192, 2557, 2922, 3288, 3653};

// For each section, a pattern for the fields that host_readings.cc provides.
const std::map<std::string, std::string> kHostFields{
    {"cpu",
     "(usage|time)_(active|user|nice|system|idle|iowait|irq|softirq|steal|guest|guest_nice)"},
    {"mem", "total|(used|available)(_percent)?"},
    {"swap", "free|used|used_percent"},
    {"disk", "total|free|used|used_percent"},
    {"processes", "running|sleeping|blocked|stopped|idle|zombies|dead|total|total_threads"},
};

struct NameRule {
  const char* pattern;
  const char* meaning;
};

constexpr NameRule kGroupName{R"([\w\-/.#]{1,512})", "up to 512 letters, digits and _-/.#"};
constexpr NameRule kStreamName{"[^:*]{1,512}", "up to 512 characters other than : and *"};
constexpr NameRule kMetricName{"[!-9;-~][ -~]{0,254}", "up to 255 ASCII characters"};
constexpr NameRule kUnit{
    "None|Percent|Seconds|(Micro|Milli)seconds|(Count|Bytes|Bits|(Kilo|Mega|Giga|Tera)(bytes|bits))"
    "(/Second)?",
    "a CloudWatch unit, such as Count, Bytes, Percent or Seconds"};

// Patterns are cached, because compiling is slow and a file may need one hundreds of times.
bool matches_whole(const std::string& text, const char* pattern) {
  thread_local std::map<const char*, RE2> compiled;
  return RE2::FullMatch(text, compiled.try_emplace(pattern, pattern).first->second);
}

std::string read_name(const Setting& setting, const NameRule& rule,
                      std::string_view fallback = "") {
  static const RE2 kNodePlaceholder(R"(\{(instance_id|hostname|local_hostname|ip_address)\})");
  std::string name = setting.text(fallback);
  std::string sample = name;
  RE2::GlobalReplace(&sample, kNodePlaceholder, "node");
  if (!matches_whole(sample, rule.pattern)) {
    setting.reject(fmt::format("must be {}, not {}", rule.meaning, quote(name)));
  }
  return name;
}

std::string read_namespace(const Setting& setting, std::string_view fallback) {
  std::string space = read_name(setting, kMetricName, fallback);
  if (space.starts_with("AWS/")) setting.reject("may not start with AWS/, which is Amazon's own");
  return space;
}

Pattern read_pattern(const Setting& setting) {
  RE2::Options options(RE2::Quiet);
  options.set_max_mem(kMaxPatternMemory);
  auto pattern = std::make_shared<const RE2>(setting.text(), options);
  if (!pattern->ok()) {
    setting.reject(fmt::format("is not a regular expression: {}", quote(pattern->error())));
  }
  return pattern;
}

Millis read_seconds(const Setting& setting, Millis fallback) {
  return std::chrono::seconds(setting.integer(fallback / 1s, 1, kMaxSeconds));
}

DimensionSets read_dimension_sets(const Setting& setting) {
  DimensionSets sets;
  for (const Setting& set : setting.items()) {
    sets.emplace_back();
    for (const Setting& name : set.items()) sets.back().push_back(read_name(name, kMetricName));
    if (sets.back().size() > kMaxDimensions) set.reject("has more than 30 dimensions");
  }
  return sets;
}

void add_dimensions(const Setting& setting, Dimensions& dimensions) {
  constexpr std::size_t kOwnDimensions = 3;  // room for a disk's path, fstype and device
  for (const auto& [name, entry] : setting.entries()) {
    const std::string value = entry.text();
    if (!matches_whole(name, kMetricName.pattern)) entry.reject("must have a name in ASCII");
    if (value.starts_with("${aws:") &&
        !matches_whole(value,
                       R"(\$\{aws:(InstanceId|InstanceType|ImageId|AutoScalingGroupName)\})")) {
      entry.warn("names a fact that is not known, and is left out");
    } else if (dimensions.size() + kOwnDimensions < kMaxDimensions) {
      dimensions[name] = value;
    } else {
      setting.reject("makes more than 30 dimensions");
    }
  }
}

TimestampFormat read_timestamp_format(const Setting& entry) {
  const std::string zone = to_lower(entry["timezone"].text("local"));
  if (zone != "local" && zone != "utc")
    entry["timezone"].warn("is neither UTC nor Local, and has no effect");
  if (const Setting format = entry["timestamp_format"]) {
    const auto parsed = TimestampFormat::parse(format.text(), zone == "utc");
    if (parsed) return *parsed;
    format.warn(parsed.error().message + ", and has no effect");
  }
  return TimestampFormat::common(zone == "utc");
}

LogSource read_log_source(const Setting& entry, const std::string& default_stream) {
  LogSource source;
  source.glob = entry.required("file_path").text();
  if (!source.glob.starts_with('/')) entry["file_path"].reject("must start with /");
  source.group = read_name(entry.required("log_group_name"), kGroupName);
  if (source.group.starts_with("aws/")) entry["log_group_name"].reject("may not start with aws/");
  source.stream = read_name(entry["log_stream_name"], kStreamName, default_stream);
  const Setting retention = entry["retention_in_days"];
  source.retention_days = retention.integer(-1, -1, kRetentionDays.back());
  if (std::ranges::count(kRetentionDays, source.retention_days) == 0) {
    retention.reject("must be a period that CloudWatch offers, such as 1, 7, 14, 30, 90 or 365");
  }
  source.timestamps = read_timestamp_format(entry);
  if (const Setting start = entry["multi_line_start_pattern"]) {
    if (start.text() != "{timestamp_format}") {
      source.event_start = read_pattern(start);
    } else if (source.timestamps.is_configured()) {
      source.event_start = source.timestamps.pattern();
    } else {
      start.warn("has no effect without a timestamp_format");
    }
  }
  return source;
}

std::string default_unit(std::string_view section, std::string_view field) {
  if (field.ends_with("percent") || field.starts_with("usage_")) return "Percent";
  if (section == "cpu") return "None";
  return section == "processes" ? "Count" : "Bytes";
}

void add_measurement(const Setting& entry, const std::vector<std::string>& only_aggregated,
                     HostSection& section) {
  const bool is_detailed = entry.json().is_object();
  const std::string prefix = section.name + "_";
  std::string field = (is_detailed ? entry.required("name") : entry).text();
  if (field.starts_with(prefix)) field.erase(0, prefix.size());
  if (!matches_whole(field, kHostFields.at(section.name).c_str())) {
    return entry.warn(fmt::format("is {}, which is not supported and is not sent", quote(field)));
  }
  Measurement measurement{field, prefix + field, default_unit(section.name, field)};
  if (is_detailed) {
    measurement.name = read_name(entry["rename"], kMetricName, measurement.name);
    measurement.unit = read_name(entry["unit"], kUnit, measurement.unit);
  }
  measurement.only_aggregated = std::ranges::any_of(only_aggregated, [&](const std::string& name) {
    return name == field || name == prefix + field || name == measurement.name;
  });
  section.measurements.push_back(std::move(measurement));
}

HostSection read_host_section(const Setting& setting, HostSection section) {
  section.interval = read_seconds(setting["metrics_collection_interval"], section.interval);
  add_dimensions(setting["append_dimensions"], section.dimensions);
  section.resources = setting["resources"].texts();
  if (section.name == "cpu") section.total_cpu = setting["totalcpu"].flag(true);
  if (section.name == "disk") {
    section.drop_device = setting["drop_device"].flag(false);
    section.ignored_file_systems = setting["ignore_file_system_types"].texts();
  }
  const std::vector<std::string> only_aggregated = setting["drop_original_metrics"].texts();
  for (const Setting& entry : setting.required("measurement").items()) {
    add_measurement(entry, only_aggregated, section);
  }
  return section;
}

HostMetricsConfig read_host_metrics(const Setting& metrics, Millis interval,
                                    Dimensions dimensions) {
  HostMetricsConfig config{read_namespace(metrics["namespace"], "CWAgent"),
                           read_dimension_sets(metrics["aggregation_dimensions"])};
  if (metrics["append_dimensions"]) dimensions.clear();
  add_dimensions(metrics["append_dimensions"], dimensions);
  for (const auto& [name, fields] : kHostFields) {
    if (const Setting section = metrics["metrics_collected"][name]) {
      config.sections.push_back(read_host_section(
          section, {.name = name, .interval = interval, .dimensions = dimensions}));
    }
  }
  return config;
}

RayMetricsConfig read_ray_metrics(const Setting& prometheus, Millis interval) {
  prometheus["prometheus_config_path"].warn("has no effect: each agent reads its own node");
  prometheus["log_group_name"].warn("has no effect: Ray's metrics are sent directly, not as logs");
  const Setting processor = prometheus["emf_processor"];
  RayMetricsConfig config{read_namespace(processor["metric_namespace"], "CWAgent/Prometheus"),
                          interval};
  if (!processor["metric_declaration_dedup"].flag(true)) {
    processor["metric_declaration_dedup"].warn("has no effect: a series is always sent once");
  }
  for (const auto& [name, unit] : processor["metric_unit"].entries()) {
    config.units[name] = read_name(unit, kUnit);
  }
  for (const Setting& entry : processor["metric_declaration"].items()) {
    Declaration declaration{entry["source_labels"].texts(), entry["label_separator"].text(";"),
                            read_pattern(entry["label_matcher"])};
    for (const Setting& selector : entry.required("metric_selectors").items()) {
      declaration.selectors.push_back(read_pattern(selector));
    }
    declaration.dimension_sets = read_dimension_sets(entry["dimensions"]);
    if (declaration.dimension_sets.empty()) declaration.dimension_sets.emplace_back();
    config.declarations.push_back(std::move(declaration));
  }
  return config;
}

}  // namespace

bool HostSection::takes_all_resources() const {
  return std::ranges::count(resources, "*") > 0 || (name == "disk" && resources.empty());
}

Result<AgentConfig> parse_agent_file(const ConfigText& text, const Placeholders& placeholders) {
  const auto filled = [&](std::string_view placeholder) {
    return std::string(find_field(placeholders, placeholder).value_or(placeholder));
  };
  JsonFile file(text, placeholders);
  const Setting agent = file.root()["agent"];
  const Setting logs = file.root()["logs"];
  const Millis interval = read_seconds(agent["metrics_collection_interval"], 60s);

  AgentConfig config;
  config.log_interval = read_seconds(logs["force_flush_interval"], config.log_interval);
  const std::string stream =
      read_name(logs["log_stream_name"], kStreamName, filled("{instance_id}"));
  for (const Setting& entry : logs["logs_collected"]["files"]["collect_list"].items()) {
    config.logs.push_back(read_log_source(entry, stream));
  }
  Dimensions dimensions;
  if (!agent["omit_hostname"].flag(false)) dimensions["host"] = filled("{hostname}");
  config.host = read_host_metrics(file.root()["metrics"], interval, dimensions);
  config.ray = read_ray_metrics(logs["metrics_collected"]["prometheus"], interval);

  TRY(file.status());
  file.warn_of_unread_keys();
  config.warnings = file.warnings();
  return config;
}

}  // namespace rayscope::cloudwatch
