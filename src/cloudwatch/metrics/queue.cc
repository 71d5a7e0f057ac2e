#include "cloudwatch/metrics/queue.h"

#include <cmath>

#include "base/counters.h"
#include "base/log.h"

namespace rayscope::cloudwatch {
namespace {

constexpr std::size_t kMaxQueuedBytes = 8U << 20U;
constexpr std::int64_t kMaxBatchPoints = 1000;
constexpr std::size_t kMaxBatchBytes = 900'000;
constexpr std::size_t kMaxNameLength = 255;
constexpr std::size_t kMaxValueLength = 1024;
constexpr double kLargest = 1e108;  // just under 2^360

Counter sent("cloudwatch_points_sent", "Metric points that CloudWatch has taken.");
LossCounter unsound("cloudwatch_points_unsound", "Metric points that were NaN or out of range.");
LossCounter overflow("cloudwatch_points_buffer_full", "Metric points that waited too long.");
LossCounter rejected("cloudwatch_points_rejected", "Metric points that CloudWatch refused.");

std::string ascii(std::string_view text, std::size_t max_length) {
  std::string plain(text.substr(0, max_length));
  std::ranges::replace_if(plain, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return plain;
}

std::string json_of(const Point& point, Millis interval) {
  JsonWriter out;
  out.begin_object().key("MetricName").text(ascii(point.name, kMaxNameLength));
  out.key("Timestamp").integer(unix_ms() / 1000).key("Unit").text(point.unit);
  out.key("Value").number(std::abs(point.value) < 1 / kLargest ? 0 : point.value);
  if (interval < 1min) out.key("StorageResolution").integer(1);
  out.key("Dimensions").begin_array();
  for (const auto& [name, value] : point.dimensions) {
    const std::string plain = ascii(value, kMaxValueLength);
    if (plain.find_first_not_of(' ') == std::string::npos) continue;
    out.begin_object().key("Name").text(name).key("Value").text(plain).end_object();
  }
  return out.end_array().end_object().take();
}

}  // namespace

std::optional<Dimensions> pick_dimensions(const Dimensions& all,
                                          const std::vector<std::string>& names) {
  Dimensions picked;
  for (const std::string& name : names) {
    const auto found = all.find(name);
    if (found == all.end() || found->second.empty()) return std::nullopt;
    picked.insert(*found);
  }
  return picked;
}

void MetricQueue::add(const std::string& space, const std::vector<Point>& points, Millis interval) {
  for (const Point& point : points) {
    if (std::isnan(point.value) || std::abs(point.value) > kLargest) {
      unsound.add();
      continue;
    }
    entries_.push_back({space, json_of(point, interval)});
    for (bytes_ += entries_.back().json.size(); bytes_ > kMaxQueuedBytes; overflow.add()) {
      drop_oldest();
    }
  }
}

Status MetricQueue::send_some(const Aws& aws) {
  if (empty()) return {};
  const std::string space = entries_.front().space;
  JsonWriter out;
  out.begin_object().key("Namespace").text(space).key("MetricData").begin_array();
  std::int64_t count = 0;
  std::size_t bytes = 0;
  for (const Entry& entry : entries_) {
    bytes += entry.json.size();
    if (entry.space != space || count == kMaxBatchPoints || bytes > kMaxBatchBytes) break;
    out.raw(entry.json);
    ++count;
  }
  const auto reply =
      aws.call({Service::Monitoring, "PutMetricData", out.end_array().end_object().take()});
  // If the config has moved to a new namespace, forbidden points of the old one must not block it.
  const bool is_given_up =
      failed_as(reply, ErrorKind::InvalidArgument) ||
      (failed_as(reply, ErrorKind::Unauthenticated) && space != entries_.back().space);
  if (!reply && !is_given_up) return reply.error();
  if (!reply) log_warning("CloudWatch refused {} points: {}", count, reply.error().message);
  (reply ? sent : rejected).add(count);
  while (count-- > 0) drop_oldest();
  return {};
}

void MetricQueue::drop_oldest() {
  bytes_ -= entries_.front().json.size();
  entries_.pop_front();
}

}  // namespace rayscope::cloudwatch
