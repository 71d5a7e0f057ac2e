#pragma once

#include <memory>
#include <mutex>

#include "base/worker_pool.h"
#include "state/state_service.h"

namespace rayscope {

// The doctor's findings as gauges. A scrape gets the latest that there are, and never waits for new
// ones, so the doctor runs only while somebody is scraping.
class FindingMetrics {
 public:
  std::string scrape(std::shared_ptr<StateService> state);

 private:
  std::mutex mutex_;
  std::string text_;
  bool is_checking_ = false;
  Clock::time_point next_check_;
  WorkerPool checker_{1, 1};
};

}  // namespace rayscope
