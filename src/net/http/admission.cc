#include "net/http/admission.h"

namespace rayscope {

AdmissionGate::Ticket AdmissionGate::enter(Deadline deadline) {
  std::unique_lock lock(mutex_);
  const auto has_room = [this] { return in_flight_ < max_in_flight_; };
  if (!has_room()) {
    if (waiting_ >= max_waiting_) return nullptr;
    ++waiting_;
    const bool admitted = freed_.wait_until(lock, sooner(deadline, max_wait_), has_room);
    --waiting_;
    if (!admitted) return nullptr;
  }
  ++in_flight_;
  return Ticket(this);
}

std::size_t AdmissionGate::in_flight() const {
  const std::scoped_lock lock(mutex_);
  return in_flight_;
}

void AdmissionGate::leave() {
  const std::scoped_lock lock(mutex_);
  --in_flight_;
  freed_.notify_one();
}

}  // namespace rayscope
