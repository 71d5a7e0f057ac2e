#pragma once

#include <functional>
#include <set>
#include <span>

#include "model/metric_text.h"

namespace rayscope {

class Connection;

// The facts in which a store counts what it has not kept of the metrics.
inline constexpr const char* kRefusedMetricsFact = "metric_readings_refused";
inline constexpr const char* kEvictedMetricsFact = "metric_series_evicted";
// The restarts of agents that were counting something.
inline constexpr const char* kMetricGapsFact = "metric_gaps";
// Of the refused readings, those that a library's rows would have been made from.
std::string refused_facts_of(Library library);

// Some of what one poll of one node gave.
struct MetricBatch {
  std::string node_id;
  std::string incarnation;  // counts start from 0 again when this changes
  std::int64_t polled_ms = 0;
  std::optional<std::int64_t> previous_poll_ms;
  std::span<const MetricReading> readings;
  std::function<std::string(std::string_view)> mask;  // hides the secrets in a label
};

using MetricSubjects = std::set<std::pair<Library, std::string>>;

// Writes a sample for each reading that is a change. Returns the subjects of the readings that rows
// are made from.
MetricSubjects write_metrics(Connection& connection, const MetricBatch& batch);

// The workers that have live series, each with its node.
std::vector<std::pair<std::string, std::string>> metric_reporters(Connection& connection);
void end_metrics_of(Connection& connection, const std::string& worker_id, std::int64_t now_ms);

// If there are more series than this, deletes those that changed longest ago, and returns true.
bool trim_metrics(Connection& connection, std::int64_t max_series);

}  // namespace rayscope
