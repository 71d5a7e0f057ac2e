#pragma once

#include <cstddef>
#include <memory>

#include "base/clock.h"
#include "base/mutex.h"

namespace rayscope {

// Limits how many requests run at once. A few more may wait in a short queue.
class AdmissionGate {
 public:
  struct Release {
    void operator()(AdmissionGate* gate) const { gate->leave(); }
  };
  using Ticket = std::unique_ptr<AdmissionGate, Release>;

  AdmissionGate(std::size_t max_in_flight, std::size_t max_waiting, Millis max_wait)
      : max_in_flight_(max_in_flight), max_waiting_(max_waiting), max_wait_(max_wait) {}

  // The ticket holds a slot until it is destroyed. It is null if the queue is full, or if no slot
  // became free in time.
  Ticket enter(Deadline deadline = Deadline::max());
  std::size_t in_flight() const;

 private:
  void leave();

  const std::size_t max_in_flight_;
  const std::size_t max_waiting_;
  const Millis max_wait_;
  mutable Mutex mutex_;
  ConditionVariable freed_;
  std::size_t in_flight_ ABSL_GUARDED_BY(mutex_) = 0;
  std::size_t waiting_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace rayscope
