#include <gmock/gmock.h>

#include "aws/backoff.h"
#include "cloudwatch/config/agent_file.h"
#include "cloudwatch/config/alarm_file.h"
#include "cloudwatch/config/cluster_file.h"
#include "cloudwatch/config/shared_parameters.h"
#include "cloudwatch/logs/events.h"
#include "cloudwatch/logs/files.h"
#include "cloudwatch/metrics/host_readings.h"
#include "cloudwatch/metrics/ray_selection.h"
#include "logs/scratch_folder.h"

namespace rayscope::cloudwatch {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const Placeholders kFacts{{"{cluster_name}", "farm"},
                          {"{instance_id}", "n1"},
                          {"${aws:InstanceId}", "n1"},
                          {"${aws:AutoScalingGroupName}", ""}};

// Every key that Ray's example uses.
constexpr const char* kAgentFile = R"({
  "agent": {"metrics_collection_interval": 30, "run_as_user": "ray"},
  "logs": {
    "logs_collected": {"files": {"collect_list": [{"file_path": "/tmp/ray/session_*/logs/**.out",
      "log_group_name": "{cluster_name}-out", "log_stream_name": "{instance_id}"}]}},
    "metrics_collected": {"prometheus": {
      "log_group_name": "emf", "prometheus_config_path": "/etc/scrape.yml",
      "emf_processor": {"metric_declaration_dedup": true, "metric_namespace": "{cluster_name}-ray",
        "metric_unit": {"ray_tasks": "Count"},
        "metric_declaration": [{"source_labels": ["job"], "label_matcher": "^ray$",
          "dimensions": [["instance", "State"]], "metric_selectors": ["tasks", "_total$"]}]}}}},
  "metrics": {
    "namespace": "{cluster_name}-host", "aggregation_dimensions": [["InstanceId"]],
    "append_dimensions": {"InstanceId": "${aws:InstanceId}", "Group": "${aws:AutoScalingGroupName}"},
    "metrics_collected": {
      "collectd": {"metrics_aggregation_interval": 5},
      "statsd": {"metrics_aggregation_interval": 5, "service_address": ":9125"},
      "cpu": {"resources": ["*"], "measurement": ["usage_active", "usage_system", "usage_user",
        "usage_idle", "time_active", "time_system", "time_user", "time_idle"]},
      "processes": {"measurement": ["processes_running", "processes_sleeping", "processes_zombies",
        "processes_dead", "processes_total"], "metrics_collection_interval": 20},
      "disk": {"measurement": ["disk_used_percent"], "resources": ["/"]},
      "mem": {"measurement": ["mem_used_percent"], "resources": ["*"]}}}})";

constexpr const char* kAlarm = R"({"AlarmName": "hot", "AlarmDescription": "Too hot.",
  "Namespace": "n", "MetricName": "m", "Dimensions": [{"Name": "Id", "Value": "{instance_id}"}],
  "Statistic": "Sum", "Period": 60, "EvaluationPeriods": 2, "Threshold": 1.5, "OKActions": [],
  "ComparisonOperator": "LessThanThreshold", "ActionsEnabled": true, "InsufficientDataActions": [],
  "AlarmActions": ["arn:aws:sns:us-west-2:123456789012:page"]})";

AgentConfig agent_config() {
  return *parse_agent_file({"a.json", kAgentFile}, kFacts);
}

std::string error_in_agent_file(const std::string& text) {
  const auto parsed = parse_agent_file({"a.json", text}, kFacts);
  return parsed ? "" : parsed.error().message;
}

std::vector<std::string> messages(std::string_view bytes, bool has_finished) {
  std::vector<std::string> all;
  for (const LogEvent& event : split_events(bytes, has_finished, nullptr))
    all.push_back(event.message);
  return all;
}

TEST(CloudWatchConfig, NamesEachKeyThatHasNoEffect) {
  const AgentConfig config = agent_config();
  EXPECT_EQ(config.logs.at(0).group + " " + config.logs.at(0).stream, "farm-out n1");
  EXPECT_THAT(
      config.warnings,
      ElementsAre(HasSubstr("prometheus_config_path"), HasSubstr("prometheus.log_group_name"),
                  HasSubstr("a.json:2: agent.run_as_user"),
                  HasSubstr("a.json:16: metrics.metrics_collected.collectd"), HasSubstr("statsd")));
}

TEST(CloudWatchConfig, ABrokenFileGetsItsLineAndCause) {
  EXPECT_THAT(error_in_agent_file("{\n\"agent\": {},\n}"),
              HasSubstr("a.json:3: not valid JSON: JSON allows no comma"));
  EXPECT_THAT(error_in_agent_file("{\n// hi\n}"),
              HasSubstr("a.json:2: not valid JSON: JSON allows no comments"));
  EXPECT_THAT(error_in_agent_file("{\"agent\": {\n"), HasSubstr("a bracket open"));
  EXPECT_THAT(error_in_agent_file(std::string(99, '[')), HasSubstr("32 levels"));
  EXPECT_THAT(error_in_agent_file("{\"agent\":\n{\"metrics_collection_interval\": \"60\"}}"),
              HasSubstr("a.json:2: agent.metrics_collection_interval must be a whole number"));
}

TEST(CloudWatchConfig, AByteOrderMarkAndCrlfChangeNothing) {
  const std::string json = "\xEF\xBB\xBF" + replace_all(kAgentFile, "\n", "\r\n\t");
  EXPECT_EQ(parse_agent_file({"a.json", json}, kFacts)->warnings, agent_config().warnings);
  const auto cluster = parse_cluster_file(
      {"c.yaml",
       "\xEF\xBB\xBF"
       "cluster_name: farm\r\nbase: &base {region: eu-west-1}\r\nprovider:\r\n  <<: *base\r\n"
       "  rayscope_cloudwatch:\r\n    agent:\r\n      config: a.json\r\n      retryer: "
       "{max_attempts: 2}\r\n"});
  EXPECT_THAT((std::vector{cluster->region, cluster->agent_path, cluster->dashboard_name}),
              ElementsAre("eu-west-1", "a.json", "farm-farm"));
  EXPECT_THAT(parse_cluster_file({"c.yaml", "a: 1\nb: c: d\n"}).error().message,
              HasSubstr("c.yaml:2:"));
}

TEST(CloudWatchConfig, YamlIndentedWithATabIsRefused) {
  for (const char* rest : {"\tregion: r\n", "\t- a\n", "  \tregion: r\n"}) {
    EXPECT_EQ(parse_cluster_file({"c.yaml", fmt::format("provider:\n{}", rest)}).error().message,
              "c.yaml:2: not valid YAML: the line is indented with a tab. Use spaces.");
  }
}

TEST(CloudWatchConfig, AWarningFindsItsLineAfterNumbersListsAndEscapes) {
  JsonFile file(
      {"a.json", "\n{\"a\": [1\n,[],\n{\"\\u0062\": \"}\\\"\",\n\"c\":\n2.5\n}, null]}\n\n"}, {});
  const std::vector<Setting> items = file.root()["a"].items();
  for (const Setting& setting : {file.root(), items[0], items[2]["b"], items[2]["c"], items[3]}) {
    setting.warn("x");
  }
  EXPECT_THAT(file.warnings(),
              ElementsAre("a.json:2: the file x.", "a.json:2: a[0] x.", "a.json:4: a[2].b x.",
                          "a.json:6: a[2].c x.", "a.json:7: a[3] x."));
}

TEST(CloudWatchConfig, AKeyLeftBlankIsAnError) {
  const auto parse = [](std::string_view name, std::string_view alarm) {
    const auto parsed = parse_cluster_file(
        {"c.yaml",
         fmt::format("{}\nprovider:\n  region: r\n  cloudwatch:\n    agent: {{config: a}}\n"
                     "    alarm:\n      {}\n",
                     name, alarm)});
    return parsed ? parsed->name : parsed.error().message;
  };
  for (const char* blank : {"cluster_name:", "cluster_name: ''", "cluster_name: ~ # to do"}) {
    EXPECT_EQ(parse(blank, ""), "c.yaml:1: cluster_name has no value.");
  }
  EXPECT_EQ(parse("", "config:"), "c.yaml:7: provider.cloudwatch.alarm.config has no value.");
  EXPECT_EQ(parse("", "# config: b"), "default");
}

class CloudWatchParameters : public testing::Test {
 protected:
  // The agent file that a node gets, or its error.
  std::string read(bool is_head) {
    const ClusterStore store{[&](const std::string& key) -> Result<std::optional<std::string>> {
                               return keys_.contains(key) ? std::optional(keys_[key])
                                                          : std::nullopt;
                             },
                             [&](const std::string& key, const std::string& value) {
                               keys_[key] = value;
                               return Status();
                             }};
    const auto set =
        SharedParameters(store, is_head, 1h).read({"farm", "r"}, [&]() -> Result<ConfigSet> {
          ++fetches_;
          if (stored_.empty()) return Error{ErrorKind::Overloaded, "throttled"};
          return ConfigSet{.agent = ConfigText{"agent", stored_}};
        });
    return set ? set->agent.value_or(ConfigText()).bytes : set.error().message;
  }

  void let_hours_pass() {
    keys_.at("cloudwatch_config/r/farm/tried_at") = std::to_string(unix_ms() - to_ms(2h));
  }

  std::map<std::string, std::string> keys_;
  std::string stored_ = "first";
  int fetches_ = 0;
};

TEST_F(CloudWatchParameters, OnlyTheHeadReadsThem) {
  for (const char* version : {"first", "second"}) {
    stored_ = version;
    EXPECT_EQ(read(true), version);
    for (int worker = 0; worker < 1000; ++worker) ASSERT_EQ(read(false), version);
  }
  EXPECT_EQ(fetches_, 2);
}

TEST_F(CloudWatchParameters, OneWorkerTakesOverFromTheHeadEvenIfItFails) {
  EXPECT_EQ(read(false), "first");
  let_hours_pass();
  stored_.clear();
  EXPECT_EQ(read(false), "throttled");
  EXPECT_EQ(read(false), "first");
  EXPECT_EQ(fetches_, 2);
}

TEST(CloudWatchConfig, AnAlarmsActionIsAWholeArn) {
  const auto takes = [](std::string_view action) {
    const std::string alarm =
        replace_all(kAlarm, "arn:aws:sns:us-west-2:123456789012:page", action);
    return parse_alarm_file({"a.json", "[" + alarm + "]"}, kFacts).has_value();
  };
  EXPECT_TRUE(takes("arn:aws:automate:us-west-2:ec2:reboot"));
  EXPECT_TRUE(takes("arn:aws:ssm:us-west-2:123456789012:opsitem:2"));
  EXPECT_FALSE(takes("arn:aws:sns:us-west-2:"));
  EXPECT_FALSE(takes("arn:aws:sns:us-west-2:123456789012:<topic>"));
}

TEST(CloudWatchConfig, AlarmNamesCannotCollide) {
  const auto one = parse_alarm_file({"a.json", fmt::format("[{}]", kAlarm)}, kFacts);
  EXPECT_EQ(text_of(member(one->at(0), "AlarmName")), "farm-hot-{instance_id}");
  EXPECT_THAT(
      parse_alarm_file({"a.json", fmt::format("[{0},{0}]", kAlarm)}, kFacts).error().message,
      HasSubstr("a.json:5: [1].AlarmName is that of an earlier alarm"));
}

TEST(CloudWatchLogs, TheLastEventWaitsForItsWriter) {
  const std::string trace =
      "Traceback (most recent call last):\n  File \"a.py\"\n    f()\nError: no";
  EXPECT_THAT(messages("one\r\n\n" + trace + "\ntwo", true), ElementsAre("one", trace, "two"));
  EXPECT_THAT(messages("one\n" + trace + "\n", false), ElementsAre("one"));
}

TEST(CloudWatchLogs, AFileKeepsItsKeyThroughLinksAndRotation) {
  const ScratchFolder folder;
  folder.append("session_1/logs/deep/a.out", "x");
  folder.append("session_1/logs/b.outer", "x");
  std::filesystem::create_directory_symlink(folder / "session_1", folder / "session_latest");
  const auto keys = [&] {
    std::vector<std::string> all;
    for (const FoundFile& file : find_files(folder / "session_*/logs/**.out"))
      all.push_back(file.key);
    return all;
  };
  const std::string key = keys().at(0);
  std::filesystem::rename(folder / "session_1/logs/deep/a.out",
                          folder / "session_1/logs/deep/a.out.1");
  EXPECT_THAT(keys(), ElementsAre(key, key));
}

TEST(CloudWatchMetrics, SeriesAreSummedAndCountersGiveTheirIncrease) {
  RaySelection selection(agent_config().ray, "n1", "s1");
  const auto round = [&](int total) {
    selection.read(
        fmt::format("# TYPE ray_tasks gauge\nray_tasks{{Name=\"a,\\\"\",State=\"RUN\"}} "
                    "2\nray_tasks{{State=\"RUN\"}} 3\n"
                    "ray_tasks 9\n# TYPE ray_x_total counter\nray_x_total{{State=\"OK\"}} {}\n",
                    total));
    std::vector<std::string> all;
    for (const Point& point : selection.finish_round()) {
      all.push_back(fmt::format("{} {} {}", point.dimensions.at("State"), point.value, point.unit));
    }
    return all;
  };
  EXPECT_THAT(round(10), ElementsAre("RUN 5 Count"));
  EXPECT_THAT(round(14), ElementsAre("RUN 5 Count", "OK 4 None"));
}

TEST(CloudWatchMetrics, AScrapedProcessKeepsItsOwnTotalsThroughAMissedRound) {
  RaySelection selection(agent_config().ray, "n1", "s1");
  const auto round = [&](std::optional<int> scraped) {
    const auto counter = [](std::string_view session, int total) {
      return fmt::format(
          "# TYPE x_total counter\nx_total{{SessionName=\"{}\",State=\"OK\"}} {}.0\n", session,
          total);
    };
    selection.read(counter("s1", 1000));
    if (scraped)
      selection.read(counter("s1", *scraped) + counter("s2", 50 * *scraped), "autoscaler");
    const auto points = selection.finish_round();
    return points.empty() ? -1 : points[0].value;
  };
  EXPECT_THAT((std::vector{round({}), round(10), round(13), round({}), round(18)}),
              ElementsAre(-1, 0, 3, 0, 5));
}

TEST(CloudWatchMetrics, TheRootDiskHasItsRealName) {
  const ScratchFolder host;
  host.append("proc/self/mountinfo",
              "24 1 259:1 / / rw,relatime shared:1 master:2 - ext4 /dev/root rw,discard\n");
  std::filesystem::create_directories(host / "sys/dev/block");
  std::filesystem::create_symlink("../../devices/nvme0n1/nvme0n1p1", host / "sys/dev/block/259:1");
  const auto readings = HostReader({host / "proc", host / "sys"}).read({.name = "disk"});
  ASSERT_EQ(readings.size(), 1U);
  EXPECT_EQ(readings[0].dimensions,
            (Dimensions{{"device", "nvme0n1p1"}, {"fstype", "ext4"}, {"path", "/"}}));
}

TEST(CloudWatchMetrics, CpuUsageIsMeasuredBetweenTwoReadings) {
  const HostMetricsConfig host = agent_config().host;
  const ScratchFolder proc;
  HostReader reader({.proc = proc.path()});
  proc.append("stat", "cpu 100 0 100 800\n");
  reader.read(host.sections.at(0));
  std::filesystem::remove(proc / "stat");
  proc.append("stat", "cpu 120 0 110 870\n");
  const auto points =
      host_points(host.sections[0], host.aggregations, reader.read(host.sections[0]));
  ASSERT_EQ(points.size(), 16U);
  EXPECT_EQ(points[0].name, "cpu_usage_active");
  EXPECT_NEAR(points[0].value, 30, 1e-6);
  EXPECT_EQ(points[1].dimensions, (Dimensions{{"InstanceId", "n1"}, {"cpu", "cpu-total"}}));
}

TEST(CloudWatchMetrics, WhatAwsWouldRefuseIsNotQueued) {
  MetricQueue queue;
  queue.add("n", {{.value = NAN}, {.value = -INFINITY}, {.value = 1e200}}, 1min);
  EXPECT_TRUE(queue.empty());
  queue.add("n", {{.value = 1}}, 1min);
  EXPECT_FALSE(queue.empty());
}

TEST(CloudWatchBackoff, GrowsToHalfAMinuteAndVaries) {
  aws::Backoff backoff;
  EXPECT_LE(backoff.next(), 500ms);
  std::set<Millis> pauses;
  for (int failure = 0; failure < 50; ++failure) pauses.insert(backoff.next());
  EXPECT_GT(pauses.size(), 25U);
  EXPECT_GE(*pauses.rbegin(), 15s);
  EXPECT_LE(*pauses.rbegin(), 30s);
}

}  // namespace
}  // namespace rayscope::cloudwatch
