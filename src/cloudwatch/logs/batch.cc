#include "cloudwatch/logs/batch.h"

#include "base/counters.h"
#include "base/log.h"

namespace rayscope::cloudwatch {
namespace {

constexpr std::size_t kMaxEvents = 10'000;
constexpr std::size_t kMaxBytes = 1'048'576;
constexpr std::size_t kBytesPerEvent = 26;
constexpr Millis kLongestSpan = 24h;
constexpr std::int64_t kOldestDays = 14;

Counter sent("cloudwatch_log_events_sent", "Log events that CloudWatch has taken.");
LossCounter rejected("cloudwatch_log_events_rejected", "Log events that CloudWatch refused.");

Status create_stream(const Aws& aws, const std::string& cluster, const LogSource& source) {
  JsonObject group{{"logGroupName", source.group}};
  group["tags"].emplace_object()[kOwnerTag] = cluster;
  auto made = aws.call(Service::Logs, "CreateLogGroup", group);
  if (failed_as(made, ErrorKind::Unauthenticated)) {
    // The role that Ray makes may not be allowed to tag.
    group.erase("tags");
    made = aws.call(Service::Logs, "CreateLogGroup", group);
  }
  const auto stream = aws.call(Service::Logs, "CreateLogStream",
                               {{"logGroupName", source.group}, {"logStreamName", source.stream}});
  if (stream) return {};
  return made ? stream.error() : made.error();
}

// CloudWatch drops an event that is older than 14 days or than the group's retention. Such an event
// is sent with this time instead, because a wrong time is better than a lost line.
std::int64_t oldest_time(const LogSource& source, std::int64_t now_ms) {
  const std::int64_t days =
      source.retention_days > 0 ? std::min(source.retention_days, kOldestDays) : kOldestDays;
  return now_ms - to_ms(days * 24h - 1h);
}

std::int64_t count_rejected(const Json& info, std::int64_t count) {
  const auto index = [&](std::string_view key, std::int64_t fallback) {
    return std::clamp<std::int64_t>(integer_of(member(info, key)).value_or(fallback), 0, count);
  };
  const std::int64_t first =
      std::max(index("tooOldLogEventEndIndex", 0), index("expiredLogEventEndIndex", 0));
  return count - std::max<std::int64_t>(index("tooNewLogEventStartIndex", count) - first, 0);
}

}  // namespace

bool LogBatch::add(std::string_view message, std::int64_t time_ms) {
  if (message.empty()) return true;
  const std::size_t size = message.size() + kBytesPerEvent;
  if (events_.size() == kMaxEvents || bytes_ + size > kMaxBytes) return false;
  const std::int64_t first = events_.empty() ? time_ms : std::min(first_ms_, time_ms);
  const std::int64_t last = events_.empty() ? time_ms : std::max(last_ms_, time_ms);
  if (last - first >= kLongestSpan.count()) return false;
  first_ms_ = first;
  last_ms_ = last;
  bytes_ += size;
  events_.emplace_back(time_ms, message);
  return true;
}

Status LogBatch::send(const Aws& aws, const std::string& cluster, const LogSource& source) {
  if (events_.empty()) return {};
  std::ranges::stable_sort(events_, {}, [](const auto& event) { return event.first; });
  const std::int64_t now = unix_ms();
  const std::int64_t oldest = oldest_time(source, now);
  JsonWriter out;
  out.begin_object().key("logGroupName").text(source.group);
  out.key("logStreamName").text(source.stream).key("logEvents").begin_array();
  for (const auto& [time, message] : events_) {
    out.begin_object().key("timestamp").integer(std::clamp(time, oldest, now));
    out.key("message").text(message).end_object();
  }
  const aws::Call call{Service::Logs, "PutLogEvents", out.end_array().end_object().take()};
  auto reply = aws.call(call);
  if (failed_as(reply, ErrorKind::NotFound)) {
    TRY(create_stream(aws, cluster, source));
    reply = aws.call(call);
  }
  if (!reply && !failed_as(reply, ErrorKind::InvalidArgument)) return reply.error();

  std::int64_t lost = std::ssize(events_);
  if (reply) {
    const auto json = parse_json(*reply);
    lost = json ? count_rejected(member(*json, "rejectedLogEventsInfo"), lost) : 0;
  }
  if (lost > 0) {
    log_warning("CloudWatch refused {} events for {}: {}", lost, source.group,
                reply ? "too old or too new. Check this node's clock." : reply.error().message);
  }
  rejected.add(lost);
  sent.add(std::ssize(events_) - lost);
  *this = {};
  return {};
}

}  // namespace rayscope::cloudwatch
