#pragma once

#include <cstdint>
#include <deque>
#include <optional>

namespace rayscope {

// How a figure came to be as high as it is now.
struct Growth {
  std::int64_t since_ms = 0;
  double from = 0;
  // Above 0 only if it is still rising, at an even pace, to heights that it has not had before.
  double per_second = 0;
};

// The last two hours of one figure, in less detail as they age.
class FigureHistory {
 public:
  void add(std::int64_t time_ms, double value);
  // Nothing if it has risen by less than `least`. A steady rise counts only if it makes up half of
  // that.
  std::optional<Growth> growth(double least) const;

 private:
  struct Point {
    std::int64_t time_ms;
    double low;
    double high;
  };

  Growth latest_rise() const;
  double steady_rate(std::int64_t window_ms) const;

  std::deque<Point> points_;
  std::size_t merged_ = 0;  // how many points, from the oldest, each stand for a minute
};

}  // namespace rayscope
