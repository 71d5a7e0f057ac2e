#include "agent/events/relay.h"

namespace rayscope {

Clock::duration Relay::step(Clock::time_point now) {
  if (now < retry_at_) return retry_at_ - now;
  if (outage_.note(try_once(now))) {
    back_off_ = 0ms;
    return outbox_.peek() != nullptr ? Clock::duration() : healthy_until_ - now;
  }
  healthy_until_ = {};
  back_off_ = std::clamp(back_off_ * 2, kFirstBackOff, kLongestBackOff);
  retry_at_ = now + back_off_;
  return back_off_;
}

void Relay::flush() {
  while (outbox_.peek() != nullptr && try_once(Clock::now())) {
  }
}

Status Relay::try_once(Clock::time_point now) {
  if (now >= healthy_until_) {
    TRY(destination_.check_health());
    healthy_until_ = now + kHealthInterval;
  }
  if (const Outbox::Batch* batch = outbox_.peek()) {
    TRY(destination_.deliver(batch->bytes));
    outbox_.pop();
  }
  return {};
}

}  // namespace rayscope
