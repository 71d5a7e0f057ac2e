#include "cloudwatch/alarms.h"

#include "base/text.h"
#include "cloudwatch/config/json_file.h"

namespace rayscope::cloudwatch {
namespace {

constexpr std::size_t kNamesPerDelete = 100;
constexpr Millis kListingPause = 10min;

std::string mark_of(const std::string& cluster) {
  return fmt::format("[rayscope {} ", cluster);
}

// The mark holds a hash of the request, so the description tells whether an alarm is up to date.
Json alarm_for(Json alarm, const std::string& cluster, const std::string& instance) {
  fill_in(alarm, {{"{instance_id}", instance}});
  const std::string description =
      fmt::format("{} {}{:x}]", text_of(member(alarm, "AlarmDescription")), mark_of(cluster),
                  stable_hash(to_json(alarm)));
  alarm.get_object()["AlarmDescription"] = trim(description);
  return alarm;
}

}  // namespace

Result<JsonArray> list_alarms(const Aws& aws, const std::string& cluster) {
  TRY_ASSIGN(const JsonArray all,
             aws.list(Service::Monitoring, "DescribeAlarms",
                      {{"AlarmNamePrefix", cluster + "-"}, {"MaxRecords", 100}}, "MetricAlarms"));
  JsonArray ours;
  for (const Json& alarm : all) {
    if (text_of(member(alarm, "AlarmDescription")).find(mark_of(cluster)) != std::string::npos) {
      ours.push_back(alarm);
    }
  }
  return ours;
}

Status delete_alarms(const Aws& aws, const std::vector<std::string>& names) {
  JsonObject request;
  JsonArray& some = request["AlarmNames"].emplace_array();
  for (const std::string& name : names) {
    some.emplace_back(name);
    if (some.size() < kNamesPerDelete && &name != &names.back()) continue;
    TRY(unless_missing(aws.call(Service::Monitoring, "DeleteAlarms", request)));
    some.clear();
  }
  return {};
}

Result<bool> AlarmKeeper::keep(const Aws& aws, const std::string& cluster,
                               const std::vector<Json>& templates,
                               const std::set<std::string>& instances) {
  if (cluster != cluster_ || Clock::now() >= next_listing_) {
    TRY_ASSIGN(const JsonArray listed, list_alarms(aws, cluster));
    descriptions_.clear();
    for (const Json& alarm : listed) {
      descriptions_.emplace(text_of(member(alarm, "AlarmName")),
                            text_of(member(alarm, "AlarmDescription")));
    }
    cluster_ = cluster;
    next_listing_ = after(kListingPause);
  }
  std::map<std::string, Json> wanted;
  for (const std::string& instance : instances) {
    for (const Json& pattern : templates) {
      const Json alarm = alarm_for(pattern, cluster, instance);
      wanted[std::string(text_of(member(alarm, "AlarmName")))] = alarm;
    }
  }
  std::vector<std::string> stale;
  for (const auto& [name, description] : descriptions_) {
    if (!wanted.contains(name)) stale.push_back(name);
  }
  TRY(delete_alarms(aws, stale));
  for (const std::string& name : stale) descriptions_.erase(name);

  for (const auto& [name, alarm] : wanted) {
    const std::string_view description = text_of(member(alarm, "AlarmDescription"));
    if (descriptions_.contains(name) && descriptions_[name] == description) continue;
    const auto put = aws.call(Service::Monitoring, "PutMetricAlarm", alarm.get_object());
    // One that AWS will never take waits for the next listing, so that it holds up no other.
    if (put || failed_as(put, ErrorKind::InvalidArgument) ||
        failed_as(put, ErrorKind::Unauthenticated))
      descriptions_[name] = description;
    if (put) return true;
    return fail(put.error().kind, "{}: {}", name, put.error().message);
  }
  return false;
}

Status AlarmKeeper::remove_all(const Aws& aws) {
  if (!descriptions_.empty()) TRY(keep(aws, cluster_, {}, {}));
  return {};
}

}  // namespace rayscope::cloudwatch
