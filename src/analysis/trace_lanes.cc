#include "analysis/trace_lanes.h"

#include <algorithm>
#include <map>

namespace rayscope {
namespace {

constexpr std::size_t kMaxIntervalsPerLane = 256;

// Counts the shorter half of the gaps as taken, so that memory does not grow with the trace. At
// worst, a span that would have fitted into one goes to another lane.
void close_short_gaps(std::vector<Interval>& taken) {
  std::vector<std::int64_t> gaps;
  for (std::size_t i = 1; i < taken.size(); ++i) gaps.push_back(taken[i].start - taken[i - 1].end);
  const auto median = gaps.begin() + std::ssize(gaps) / 2;
  std::ranges::nth_element(gaps, median);
  std::vector<Interval> merged;
  for (const Interval& interval : taken) {
    if (!merged.empty() && interval.start - merged.back().end <= *median) {
      merged.back().end = interval.end;
    } else {
      merged.push_back(interval);
    }
  }
  taken = std::move(merged);
}

}  // namespace

std::vector<std::size_t> TraceLanes::place(std::span<const Interval> task) {
  std::map<std::size_t, std::vector<std::int64_t>> open_ends;  // by lane, the innermost last
  std::vector<std::size_t> places;
  for (const Interval& span : task) {
    for (auto& [lane, ends] : open_ends) {
      while (!ends.empty() && ends.back() <= span.start) ends.pop_back();
    }
    const auto around = std::ranges::find_if(open_ends, [&](const auto& open) {
      return !open.second.empty() && open.second.back() >= span.end;
    });
    places.push_back(around != open_ends.end() ? around->first : claim(span));
    open_ends[places.back()].push_back(span.end);
  }
  return places;
}

std::size_t TraceLanes::claim(Interval span) {
  span.end = std::max(span.end, span.start + 1);  // an instant takes room too
  for (std::size_t lane = 0;; ++lane) {
    if (lane == lanes_.size()) lanes_.emplace_back();
    std::vector<Interval>& taken = lanes_[lane];
    const auto next = std::ranges::upper_bound(taken, span.start, {}, &Interval::end);
    if (next != taken.end() && next->start < span.end) continue;
    taken.insert(next, span);
    if (taken.size() > kMaxIntervalsPerLane) close_short_gaps(taken);
    return lane;
  }
}

}  // namespace rayscope
