#pragma once

#include <unordered_map>

#include "cloudwatch/metrics/queue.h"

namespace rayscope::cloudwatch {

inline constexpr std::size_t kMaxRaySeries = 2000;

// Picks points out of a node's Prometheus text. Series that get the same dimensions are added up,
// and a counter gives its increase since the previous round.
class RaySelection {
 public:
  RaySelection(RayMetricsConfig config, std::string instance_id, std::string session)
      : config_(std::move(config)),
        instance_id_(std::move(instance_id)),
        session_(std::move(session)) {}

  // `text` is whole lines. `source` names the process, unless that is the agent itself.
  void read(std::string_view text, const std::string& source = "");
  std::vector<Point> finish_round();

 private:
  // The counters of one source, by a hash of the series.
  struct Totals {
    std::unordered_map<std::uint64_t, double> now;
    std::unordered_map<std::uint64_t, double> before;
    bool was_read = false;  // in this round
    bool has_before = false;
  };

  void read_type(std::string_view line);
  void read_sample(std::string_view line, bool is_own, Totals& totals);
  std::set<Dimensions> dimensions_for(Dimensions labels) const;

  RayMetricsConfig config_;
  std::string instance_id_;
  std::string session_;
  // These describe the metric that is being read.
  std::string name_;
  std::string creation_time_name_;
  std::vector<const Declaration*> matching_declarations_;
  bool is_cumulative_ = false;
  bool is_histogram_ = false;

  std::map<std::pair<std::string, Dimensions>, double> sums_;
  std::map<std::string, Totals> totals_;
};

}  // namespace rayscope::cloudwatch
