#include "processes/growth.h"

#include <algorithm>
#include <array>
#include <limits>
#include <ranges>

namespace rayscope {
namespace {

constexpr std::int64_t kMinuteMs = 60'000;
constexpr std::int64_t kDetailedMs = 4 * kMinuteMs;
constexpr std::int64_t kKeptMs = 130 * kMinuteMs;
// The shortest is long enough that a cache which fills in half a minute never looks steady. The
// longer ones find growth that comes in rare steps, or under large swings.
constexpr std::array<std::int64_t, 5> kWindowsMs = {48'000, 2 * kMinuteMs, 8 * kMinuteMs,
                                                    32 * kMinuteMs, 128 * kMinuteMs};
constexpr int kParts = 4;

}  // namespace

void FigureHistory::add(std::int64_t time_ms, double value) {
  if (!points_.empty() && time_ms <= points_.back().time_ms) {  // the clock was set back
    points_.clear();
    merged_ = 0;
  }
  points_.push_back({time_ms, value, value});
  while (points_[merged_].time_ms < time_ms - kDetailedMs) {
    const Point point = points_[merged_];
    if (merged_ == 0 || point.time_ms >= points_[merged_ - 1].time_ms + kMinuteMs) {
      ++merged_;
      continue;
    }
    Point& minute = points_[merged_ - 1];
    minute = {minute.time_ms, std::min(minute.low, point.low), std::max(minute.high, point.high)};
    points_.erase(points_.begin() + static_cast<std::ptrdiff_t>(merged_));
  }
  for (; points_.front().time_ms < time_ms - kKeptMs; --merged_) points_.pop_front();
}

// The rise began at the point that lies furthest below the line from the first point to the last.
Growth FigureHistory::latest_rise() const {
  const Point& first = points_.front();
  const Point& last = points_.back();
  const double slope = (last.low - first.low) /
                       static_cast<double>(std::max<std::int64_t>(1, last.time_ms - first.time_ms));
  const auto depth = [&](const Point& point) {
    return first.low + slope * static_cast<double>(point.time_ms - first.time_ms) - point.low;
  };
  const Point& knee = *std::ranges::max_element(points_, {}, depth);
  const Point& start = depth(knee) > (last.low - std::min(first.low, knee.low)) / 12 ? knee : first;
  return {start.time_ms, start.low};
}

// Compares the lowest values in the parts of the window, which swings above them do not change.
double FigureHistory::steady_rate(std::int64_t window_ms) const {
  const Point& last = points_.back();
  const std::int64_t start_ms = last.time_ms - window_ms;
  const std::int64_t part_ms = window_ms / kParts;
  if (points_.front().time_ms > start_ms + part_ms / 2) return 0;
  std::array<double, kParts> floors{};
  floors.fill(std::numeric_limits<double>::infinity());
  double earlier_peak = 0;
  for (const Point& point : points_) {
    if (point.time_ms < start_ms) {
      earlier_peak = std::max(earlier_peak, point.high);
      continue;
    }
    double& floor =
        floors.at(std::min<std::int64_t>((point.time_ms - start_ms) / part_ms, kParts - 1));
    floor = std::min(floor, point.low);
  }
  const double step = (floors.back() - floors.front()) / (kParts - 1);
  const auto stalls = [&](double before, double later) { return !(later - before >= step / 2); };
  if (!(step > 0) || std::ranges::adjacent_find(floors, stalls) != floors.end() ||
      stalls(floors.back(), last.low) || last.low <= earlier_peak)
    return 0;
  return step * 1000 / static_cast<double>(part_ms);
}

std::optional<Growth> FigureHistory::growth(double least) const {
  if (points_.empty()) return std::nullopt;
  Growth growth = latest_rise();
  if (points_.back().low - growth.from < least) return std::nullopt;
  // The longest window has the surest rate, and growth that has just sped up is in none but the
  // short ones.
  for (const std::int64_t window_ms : kWindowsMs | std::views::reverse) {
    const double rate = steady_rate(window_ms);
    const bool is_large = rate * static_cast<double>(window_ms) / 1000 >= least / 2;
    if (is_large && rate > 1.5 * growth.per_second) growth.per_second = rate;
  }
  return growth;
}

}  // namespace rayscope
