#pragma once

#include <list>
#include <string_view>

#include "base/mutex.h"
#include "net/socket.h"

namespace rayscope {

// Limits the memory held by responses that clients have not finished reading.
class SendBudget {
 public:
  // To make room, a client that has read nothing for `max_stall` is disconnected.
  SendBudget(std::size_t max_bytes, Millis max_stall)
      : max_bytes_(max_bytes), max_stall_(max_stall) {}

  // Fails with Overloaded, having sent nothing, if there is no room for `body`.
  Status send(Socket& socket, std::string_view head, std::string_view body, Millis stall_limit);

 private:
  struct PendingResponse {
    Socket* socket;
    std::size_t bytes;  // 0 once it has been cut off
    Clock::time_point last_progress;
  };

  bool make_room(std::size_t bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::size_t max_bytes_;
  const Millis max_stall_;
  Mutex mutex_;
  std::list<PendingResponse> responses_ ABSL_GUARDED_BY(mutex_);
  std::size_t held_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace rayscope
