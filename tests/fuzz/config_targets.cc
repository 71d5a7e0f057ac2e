// The files that people write for CloudWatch, an archive's URL, and the replies of S3.

#include "archive/objects/object_key.h"
#include "archive/objects/s3_errors.h"
#include "archive/objects/s3_listing.h"
#include "aws/profiles.h"
#include "base/text.h"
#include "cloudwatch/config/agent_file.h"
#include "cloudwatch/config/alarm_file.h"
#include "cloudwatch/config/cluster_file.h"
#include "cloudwatch/config/dashboard_file.h"
#include "cloudwatch/logs/events.h"
#include "cloudwatch/logs/timestamps.h"
#include "fuzz/targets.h"

namespace rayscope::fuzz {
namespace {

using namespace cloudwatch;

constexpr const char* kClusterSeed =
#include "starter_cluster.inc"
    ;
constexpr const char* kAgentSeed =
#include "starter_agent.inc"
    ;
constexpr const char* kAlarmsSeed =
#include "starter_alarms.inc"
    ;
constexpr const char* kDashboardSeed =
#include "starter_dashboard.inc"
    ;

template <typename Parsed>
void check(const Result<Parsed>& parsed) {
  require(parsed || parsed.error().message.find("the-file") != std::string::npos,
          "an error names its file");
}

void cluster_file(std::string_view input) {
  const auto cluster = parse_cluster_file({"the-file", std::string(input)});
  check(cluster);
  require(!cluster || is_plain_name(cluster->name), "a cluster's name is safe to use");
}

void json_config(std::string_view input) {
  const ConfigText text{"the-file", std::string(input)};
  const Placeholders placeholders = {{"{cluster_name}", "c"}, {"{region}", "us-west-2"}};
  check(parse_agent_file(text, placeholders));
  check(parse_alarm_file(text, placeholders));
  check(parse_dashboard_file(text, placeholders));
}

void aws_profiles(std::string_view input) {
  aws::Profiles profiles;
  for (const bool is_config_file : {false, true}) {
    check(aws::parse_profiles("the-file", input, is_config_file, profiles));
  }
}

void archive_url(std::string_view input) {
  const auto store = open_object_store(input);
  if (!store) return;
  const std::string& url = (*store)->url();
  require(url.starts_with("s3://") || url.starts_with('/'), "a URL is a bucket or a whole path");
  const auto again = open_object_store(url);
  require(again && (*again)->url() == url, "a store's URL opens the same store");
}

void s3_reply(std::string_view input) {
  ObjectListing listing;
  std::ignore = read_listing_page(input, "p/", listing);
  for (const StoredObject& object : listing.objects)
    require(is_object_key(object.key) && object.size >= 0, "a listed key stays in its archive");
  const aws::Keys keys{"id", "secret", "token"};
  const HttpResponse reply{.status = 403, .body = std::string(input)};
  const std::string message = explain_refusal(reply, {"b", "host", "s3:GetObject", keys}).message;
  require(message.find('\n') == std::string::npos, "an error is one line");
  require(region_named_in(reply).find_first_of("./:@") == std::string::npos, "a region is no host");
}

void log_events(std::string_view input) {
  std::size_t end = 0;
  for (const LogEvent& event : split_events(input, true, nullptr)) {
    require(event.end > end && valid_utf8(event.message) == event.message, "events are text");
    end = event.end;
  }
  require(end == input.size(), "all of a finished log is in some event");
}

// The first line is a format, and the rest a log line.
void log_timestamps(std::string_view input) {
  constexpr std::int64_t kNowMs = 1'800'000'000'000;
  constexpr std::int64_t kYear10001Ms = 253'434'000'000'000;
  const std::size_t newline = std::min(input.find('\n'), input.size());
  const auto format = TimestampFormat::parse(input.substr(0, newline), false);
  const auto time =
      (format ? *format : TimestampFormat::common(false)).find(trim(input.substr(newline)), kNowMs);
  require(!time || *time < kYear10001Ms, "a time is in a year of four digits");
}

}  // namespace

std::vector<Target> config_targets() {
  return {
      {"cluster_file", cluster_file, {kClusterSeed}},
      {"json_config", json_config, {kAgentSeed, kAlarmsSeed, kDashboardSeed}},
      {"aws_profiles",
       aws_profiles,
       {"[profile a]\r\nregion = x ; note\n s3 =\n  b=c\n[default]\n"}},
      {"archive_url", archive_url, {"S3://bucket/a b/c//", "file:///a/../b:/", "~/runs", "gs://b"}},
      {"s3_reply",
       s3_reply,
       {"<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>t"
        "</NextContinuationToken><Contents><Key>p/a</Key><Size>1</Size><LastModified>"
        "2026-01-31T08:30:15.000Z</LastModified></Contents><CommonPrefixes><Prefix>p/b/</Prefix>"
        "</CommonPrefixes></ListBucketResult>",
        "<Error><Code>Odd</Code><Message>a\nb</Message><Region>eu-west-1</Region></Error>"}},
      {"log_timestamps",
       log_timestamps,
       {"%a %b %-d %I:%M:%S%f %p %z %y\nTue Dec 1 05:06:07.89 PM -01:30 26",
        "\n[2026-01-02 03:04:05,678 I"}},
      {"log_events",
       log_events,
       {"a\n\nTraceback (most recent call last):\n  File\nError: \xff\nb"}},
  };
}

}  // namespace rayscope::fuzz
