#pragma once

#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>

#include "base/clock.h"

namespace rayscope {

// Caps the requests in flight, with a short queue in front.
class AdmissionGate {
 public:
  struct Release {
    void operator()(AdmissionGate* gate) const { gate->leave(); }
  };
  using Ticket = std::unique_ptr<AdmissionGate, Release>;

  AdmissionGate(std::size_t max_in_flight, std::size_t max_waiting, Millis max_wait)
      : max_in_flight_(max_in_flight), max_waiting_(max_waiting), max_wait_(max_wait) {}

  // Null if the queue is full or no place came free in time.
  Ticket enter(Deadline deadline = Deadline::max());
  std::size_t in_flight() const;

 private:
  void leave();

  const std::size_t max_in_flight_;
  const std::size_t max_waiting_;
  const Millis max_wait_;
  mutable std::mutex mutex_;
  std::condition_variable freed_;
  std::size_t in_flight_ = 0;
  std::size_t waiting_ = 0;
};

}  // namespace rayscope
