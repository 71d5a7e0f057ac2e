#include "net/http/admission.h"

namespace rayscope {

AdmissionGate::Ticket AdmissionGate::enter(Deadline deadline) {
  const MutexLock lock(mutex_);
  const auto has_room = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return in_flight_ < max_in_flight_;
  };
  if (!has_room()) {
    if (waiting_ >= max_waiting_) return nullptr;
    ++waiting_;
    const bool admitted = freed_.wait_until(mutex_, sooner(deadline, max_wait_), has_room);
    --waiting_;
    if (!admitted) return nullptr;
  }
  ++in_flight_;
  return Ticket(this);
}

std::size_t AdmissionGate::in_flight() const {
  const MutexLock lock(mutex_);
  return in_flight_;
}

void AdmissionGate::leave() {
  const MutexLock lock(mutex_);
  --in_flight_;
  freed_.notify_one();
}

}  // namespace rayscope
