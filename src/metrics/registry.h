#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "base/clock.h"
#include "base/mutex.h"
#include "base/result.h"
#include "metrics/metrics_policy.h"
#include "model/metric_report.h"

namespace rayscope {

// Holds one node's metrics. Only reports and expire() change them; a scrape does not. Thread-safe.
class Registry {
 public:
  explicit Registry(MetricsPolicy policy);
  ~Registry();

  // Records the points that `report` gives to its sink, and returns the status of `report`.
  // `report` runs under the registry's lock, so it must not block.
  Status record(Clock::time_point now, const std::function<Status(MetricSink&)>& report);
  // Like record(), but for the agent's own metrics. Those that `report` leaves out are removed.
  void replace_own(Clock::time_point now, const std::function<void(MetricSink&)>& report);

  // Hides the gauges of a process that has missed three reports, and removes a worker's series
  // after the policy's timeout.
  void expire(Clock::time_point now, Millis report_interval);

  // Writes Prometheus text in pieces. During `write` it holds no lock and only one piece, so a
  // scraper that stops reading blocks nobody.
  Status scrape(const std::function<Status(std::string_view)>& write) const;

  // Like scrape(), but writes only the libraries' and users' series that have changed since that
  // time, each after a line that gives its age. With `only_facts`, it writes only those that rows
  // are made from.
  Status scrape_changes(Clock::time_point since, bool only_facts,
                        const std::function<Status(std::string_view)>& write) const;

 private:
  struct Selector;
  Status write_series(const Selector& selector,
                      const std::function<Status(std::string_view)>& write) const;

  class Update;
  struct State;
  mutable Mutex mutex_;
  const std::unique_ptr<State> state_ ABSL_PT_GUARDED_BY(mutex_);
};

}  // namespace rayscope
