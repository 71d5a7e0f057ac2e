#pragma once

#include <functional>
#include <memory>

#include "base/mutex.h"
#include "base/worker_pool.h"
#include "doctor/snapshot.h"
#include "state/state_service.h"

namespace rayscope {

// Serves the doctor's findings as Prometheus gauges. A scrape gets the latest check's gauges at
// once, and starts the next check in the background, so the doctor runs only while somebody is
// scraping.
class FindingMetrics {
 public:
  using Gather = std::function<Result<Snapshot>(StateService&)>;

  FindingMetrics();
  FindingMetrics(Gather gather, Clock::duration shortest_pause)
      : gather_(std::move(gather)), shortest_pause_(shortest_pause) {}

  // Empty until the first check has ended. After a check that failed, every rule is unchecked.
  std::string scrape(std::shared_ptr<StateService> state);

 private:
  void check(StateService& state);

  const Gather gather_;
  const Clock::duration shortest_pause_;
  Mutex mutex_;
  std::string text_ ABSL_GUARDED_BY(mutex_);
  bool is_checking_ ABSL_GUARDED_BY(mutex_) = false;
  Clock::time_point next_check_ ABSL_GUARDED_BY(mutex_);
  WorkerPool checker_{1, 1};
};

}  // namespace rayscope
