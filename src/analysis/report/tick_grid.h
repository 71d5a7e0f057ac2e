#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "analysis/period.h"

namespace rayscope {

// A period cut into a bounded number of ticks, so that a sum over any number of tasks takes the
// same memory. A tick is 1 ms if the period is short enough.
class TickGrid {
 public:
  explicit TickGrid(Period period)
      : period_(period), tick_ms_(std::max<std::int64_t>(0, period.length()) / kMostTicks + 1) {}

  Period period() const { return period_; }
  std::int64_t tick_ms() const { return tick_ms_; }
  std::size_t size() const { return tick_at(period_.to); }
  // The first tick that begins at or after this time. So a task is in the ticks that begin while
  // it runs, which on average gives even a short one its due.
  std::size_t tick_at(std::int64_t time_ms) const {
    const std::int64_t since =
        std::max<std::int64_t>(0, std::min(time_ms, period_.to) - period_.from);
    return static_cast<std::size_t>(tick_ms_ == 1 ? since : (since + tick_ms_ - 1) / tick_ms_);
  }
  double length_of(std::size_t tick) const {
    return static_cast<double>(
        std::min(tick_ms_, period_.length() - static_cast<std::int64_t>(tick) * tick_ms_));
  }

 private:
  static constexpr std::int64_t kMostTicks = 1 << 17;

  Period period_;
  std::int64_t tick_ms_;
};

// How much of something there is in each tick. Call add() for every period, then finish(), and
// then read the ticks.
class Level {
 public:
  explicit Level(const TickGrid& grid) : grid_(grid), parts_(grid.size() + 1) {}

  void add(Period period, double amount) {
    if (period.to <= period.from) return;
    // Whole numbers cancel exactly, so a level that should be 0 is.
    const auto parts = static_cast<std::int64_t>(amount * kPartsPerUnit);
    parts_[grid_.tick_at(period.from)] += parts;
    parts_[grid_.tick_at(period.to)] -= parts;
  }
  void finish() { std::partial_sum(parts_.begin(), parts_.end(), parts_.begin()); }
  double operator[](std::size_t tick) const {
    return static_cast<double>(parts_[tick]) / kPartsPerUnit;
  }

 private:
  static constexpr double kPartsPerUnit = 1 << 30;

  const TickGrid& grid_;
  std::vector<std::int64_t> parts_;
};

// A figure for each tick, which can be summed over any period at once.
class TickSums {
 public:
  explicit TickSums(const TickGrid& grid) : grid_(grid) { sums_.reserve(grid.size() + 1); }

  void push_back(double figure) { sums_.push_back(sums_.back() + figure); }
  double over(Period period) const {
    if (period.to <= period.from) return 0;
    return sums_[grid_.tick_at(period.to)] - sums_[grid_.tick_at(period.from)];
  }

 private:
  const TickGrid& grid_;
  std::vector<double> sums_ = {0};
};

}  // namespace rayscope
