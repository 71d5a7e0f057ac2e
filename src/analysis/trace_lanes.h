#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace rayscope {

struct Interval {
  std::int64_t start = 0;
  std::int64_t end = 0;  // not before `start`
};

// Spreads one worker's spans over lanes, which become the threads of a Chrome trace. Viewers need
// the spans of a thread to nest, and take a span inside another for a part of it. So on one lane,
// spans of one task nest or follow each other, and those of two tasks only follow each other.
// Tasks may come in any order.
class TraceLanes {
 public:
  // Whether `a` has to be given before `b`: outer spans come first.
  static bool comes_before(const Interval& a, const Interval& b) {
    return a.start != b.start ? a.start < b.start : a.end > b.end;
  }

  // The lane of each of a task's spans, counted from 0.
  std::vector<std::size_t> place(std::span<const Interval> task);

 private:
  std::size_t claim(Interval span);

  // For each lane, the intervals in which it is occupied, in order.
  std::vector<std::vector<Interval>> lanes_;
};

}  // namespace rayscope
