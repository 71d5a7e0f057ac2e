#pragma once

#include <functional>

#include "agent/events/outbox.h"
#include "base/clock.h"
#include "base/outage_log.h"

namespace rayscope {

struct Destination {
  std::function<Status()> check_health;
  std::function<Status(std::string_view batch)> deliver;
};

// Empties an outbox into a destination, at least once and without ever giving up.
// It has no thread and no clock of its own.
class Relay {
 public:
  static constexpr Millis kFirstBackOff = 50ms;
  static constexpr Millis kLongestBackOff = 2s;
  static constexpr Millis kHealthInterval = 3s;

  // `job` is for the log: "send task events to the server".
  Relay(Outbox& outbox, Destination destination, std::string_view job)
      : outbox_(outbox), destination_(std::move(destination)), outage_(job) {}

  // Sends at most one batch, and returns the time until there is more to do. An earlier call does
  // not cut a back-off short.
  Clock::duration step(Clock::time_point now);

  // For a process that is ending: sends what it can, whatever the back-off.
  void flush();

 private:
  Status try_once(Clock::time_point now);

  Outbox& outbox_;
  Destination destination_;
  OutageLog outage_;
  Millis back_off_{};
  Clock::time_point retry_at_;
  Clock::time_point healthy_until_;
};

}  // namespace rayscope
