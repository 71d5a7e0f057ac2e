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

std::vector<std::string> AlarmSync::Retries::pick(const std::vector<std::string>& pending,
                                                  std::size_t most) {
  const std::set<std::string_view> is_pending(pending.begin(), pending.end());
  std::erase_if(failures_, [&](const auto& entry) { return !is_pending.contains(entry.first); });
  next_try_ = pending.empty() ? Deadline::max() : paused_until_;
  if (Clock::now() < paused_until_) return {};
  std::vector<std::string> picked;
  for (const std::string& name : pending) {
    if (picked.size() < most && !failures_.contains(name)) picked.push_back(name);
  }
  if (!picked.empty() || failures_.empty()) return picked;
  const auto first = std::ranges::min_element(
      failures_, {}, [](const auto& entry) { return entry.second.retry_at; });
  next_try_ = first->second.retry_at;
  if (next_try_ <= Clock::now()) picked.push_back(first->first);
  return picked;
}

bool AlarmSync::Retries::note(const std::vector<std::string>& tried, const Status& outcome) {
  if (outage_.note(outcome)) {
    backoff_.reset();
    return true;
  }
  const bool is_throttled = failed_as(outcome, ErrorKind::Overloaded);
  const bool is_transient = is_throttled || failed_as(outcome, ErrorKind::Unavailable);
  if (is_transient) paused_until_ = after(backoff_.next());
  if (is_throttled) return false;
  for (const std::string& name : tried) {
    Failure& failure = failures_[name];
    if (!is_transient) failure.pause = std::clamp<Millis>(2 * failure.pause, 1s, kListingPause);
    failure.retry_at = after(failure.pause);
  }
  return false;
}

Deadline AlarmSync::sync(const Aws& aws, const std::string& cluster,
                         const std::vector<Json>& templates,
                         const std::set<std::string>& instances) {
  if (std::exchange(cluster_, cluster) != cluster) {
    descriptions_.clear();
    next_listing_ = {};
  }
  if (Clock::now() >= next_listing_) refresh_listing(aws);
  std::map<std::string, Json> wanted;
  for (const std::string& instance : instances) {
    for (const Json& pattern : templates) {
      const Json alarm = alarm_for(pattern, cluster, instance);
      wanted[std::string(text_of(member(alarm, "AlarmName")))] = alarm;
    }
  }
  const bool tried_delete = delete_some(aws, wanted);
  const bool tried_put = put_one(aws, wanted);
  if (tried_delete || tried_put) return Clock::now();
  return std::min(deletes_.next_try(), puts_.next_try());
}

// If listing fails, the sync goes on with the alarms that this process already knows.
void AlarmSync::refresh_listing(const Aws& aws) {
  const auto listed = list_alarms(aws, cluster_);
  if (!listing_outage_.note(listed)) {
    next_listing_ = after(listing_backoff_.next());
    return;
  }
  descriptions_.clear();
  for (const Json& alarm : *listed) {
    descriptions_.emplace(text_of(member(alarm, "AlarmName")),
                          text_of(member(alarm, "AlarmDescription")));
  }
  listing_backoff_.reset();
  next_listing_ = after(kListingPause);
}

bool AlarmSync::delete_some(const Aws& aws, const std::map<std::string, Json>& wanted) {
  std::vector<std::string> stale;
  for (const auto& [name, description] : descriptions_) {
    if (!wanted.contains(name)) stale.push_back(name);
  }
  const std::vector<std::string> names = deletes_.pick(stale, kNamesPerDelete);
  if (names.empty()) return false;
  if (deletes_.note(names, delete_alarms(aws, names))) {
    for (const std::string& name : names) descriptions_.erase(name);
  }
  return true;
}

bool AlarmSync::put_one(const Aws& aws, const std::map<std::string, Json>& wanted) {
  // A description holds a hash of its whole alarm, so an alarm that was refused starts afresh once
  // it is edited.
  std::map<std::string, const Json*> by_description;
  std::vector<std::string> outdated;
  for (const auto& [name, alarm] : wanted) {
    const std::string description(text_of(member(alarm, "AlarmDescription")));
    const auto known = descriptions_.find(name);
    if (known != descriptions_.end() && known->second == description) continue;
    by_description[description] = &alarm;
    outdated.push_back(description);
  }
  const std::vector<std::string> picked = puts_.pick(outdated, 1);
  if (picked.empty()) return false;
  const Json& alarm = *by_description.at(picked[0]);
  const std::string name(text_of(member(alarm, "AlarmName")));
  const auto put = aws.call(Service::Monitoring, "PutMetricAlarm", alarm.get_object());
  if (puts_.note(picked,
                 put ? Status() : fail(put.error().kind, "{}: {}", name, put.error().message))) {
    descriptions_[name] = picked[0];
  }
  return true;
}

void AlarmSync::remove_all(const Aws& aws) {
  // The agent's shutdown timeout ends this loop if AWS is slow.
  while (delete_some(aws, {})) continue;
}

}  // namespace rayscope::cloudwatch
