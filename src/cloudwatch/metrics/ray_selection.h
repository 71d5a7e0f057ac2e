#pragma once

#include <unordered_map>

#include "cloudwatch/metrics/queue.h"

namespace rayscope::cloudwatch {

inline constexpr std::size_t kMaxRaySeries = 2000;

// Picks points out of a node's Prometheus text. Series that get the same dimensions are added up,
// and a counter gives its rise since the previous round.
class RaySelection {
 public:
  RaySelection(RayMetricsConfig config, std::string instance_id)
      : config_(std::move(config)), instance_id_(std::move(instance_id)) {}

  // `text` is whole lines.
  void read(std::string_view text);
  std::vector<Point> finish_round();

 private:
  void read_sample(std::string_view line);
  std::set<Dimensions> dimensions_for(std::string_view label_text) const;

  RayMetricsConfig config_;
  std::string instance_id_;
  std::string name_;
  std::vector<const Declaration*> selecting_name_;
  bool is_cumulative_ = false;
  bool is_histogram_ = false;
  bool is_first_round_ = true;
  std::map<std::pair<std::string, Dimensions>, double> sums_;
  std::unordered_map<std::uint64_t, double> totals_;
  std::unordered_map<std::uint64_t, double> previous_totals_;
};

}  // namespace rayscope::cloudwatch
