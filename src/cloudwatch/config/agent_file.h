#pragma once

#include <map>
#include <memory>

#include "base/clock.h"
#include "cloudwatch/config/json_file.h"
#include "cloudwatch/logs/timestamps.h"

// The config file of Amazon's CloudWatch agent, as far as rayscope supports it.
namespace rayscope::cloudwatch {

using Pattern = std::shared_ptr<const re2::RE2>;
using Dimensions = std::map<std::string, std::string>;
using DimensionSets = std::vector<std::vector<std::string>>;

struct LogSource {
  std::string glob;
  std::string group;
  std::string stream;
  std::int64_t retention_days = -1;  // -1 leaves the group's retention unchanged
  Pattern event_start;               // if null, indents and tracebacks decide
  TimestampFormat timestamps = TimestampFormat::common(false);
};

struct Measurement {
  std::string field;  // "used_percent"
  std::string name;   // "mem_used_percent", unless renamed
  std::string unit;
  bool only_aggregated = false;  // listed in drop_original_metrics
};

struct HostSection {
  std::string name;  // cpu, mem, swap, disk or processes
  Millis interval{};
  std::vector<Measurement> measurements;
  Dimensions dimensions;
  std::vector<std::string> resources;
  std::vector<std::string> ignored_file_systems;
  bool total_cpu = true;
  bool drop_device = false;

  bool takes_all_resources() const;
};

struct HostMetricsConfig {
  std::string space;  // the CloudWatch namespace
  DimensionSets aggregations;
  std::vector<HostSection> sections;
};

// Picks some of Ray's series, and the labels that become their dimensions.
struct Declaration {
  std::vector<std::string> source_labels;
  std::string separator;
  Pattern label_matcher;
  std::vector<Pattern> selectors;
  DimensionSets dimension_sets;
};

struct RayMetricsConfig {
  std::string space;  // the CloudWatch namespace
  Millis interval{};
  std::map<std::string, std::string> units;
  std::vector<Declaration> declarations;
};

struct AgentConfig {
  std::vector<LogSource> logs;
  Millis log_interval = 5s;
  HostMetricsConfig host;
  RayMetricsConfig ray;
  std::vector<std::string> warnings;
};

// Placeholders for a node's own facts may be left unfilled.
Result<AgentConfig> parse_agent_file(const ConfigText& text, const Placeholders& placeholders);

}  // namespace rayscope::cloudwatch
