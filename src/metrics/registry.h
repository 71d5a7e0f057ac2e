#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"
#include "metrics/metrics_policy.h"
#include "model/metric_report.h"

namespace rayscope {

// One node's metrics. Only reports and expire() change them; a scrape does not.
class Registry {
 public:
  explicit Registry(MetricsPolicy policy);
  ~Registry();

  // Takes in the points that `report` hands to its sink, and returns what `report` does.
  Status record(Clock::time_point now, const std::function<Status(MetricSink&)>& report);
  // As record(), for the agent's own figures: those that `report` leaves out are removed.
  void replace_own(Clock::time_point now, const std::function<void(MetricSink&)>& report);

  // Hides the gauges of a process that has missed three reports, and removes a worker's series
  // after the policy's timeout.
  void expire(Clock::time_point now, Millis report_interval);

  // Writes Prometheus text in pieces. No lock is held during `write`, and little memory, so a
  // scraper that stops reading holds up nothing.
  Status scrape(const std::function<Status(std::string_view)>& write) const;

 private:
  class Update;
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rayscope
