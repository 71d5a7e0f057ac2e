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

// Sends an outbox's batches to a destination, and retries each until it is acknowledged. A batch
// may therefore arrive twice. The caller provides the thread and the time.
class Relay {
 public:
  static constexpr Millis kFirstBackOff = 50ms;
  static constexpr Millis kLongestBackOff = 2s;
  static constexpr Millis kHealthInterval = 3s;

  // `job` names the work in log lines, for example "send task events to the server".
  Relay(Outbox& outbox, Destination destination, std::string_view job)
      : outbox_(outbox), destination_(std::move(destination)), outage_(job) {}

  // Sends at most one batch, and returns the time until there is more to do. A call during a
  // back-off sends nothing.
  Clock::duration step(Clock::time_point now);

  // Sends batches until none is left or one fails, ignoring any back-off. For use at shutdown.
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
