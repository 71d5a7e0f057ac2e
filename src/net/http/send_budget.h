#pragma once

#include <list>
#include <mutex>
#include <string_view>

#include "net/socket.h"

namespace rayscope {

// Bounds the memory of the answers that clients have yet to take.
class SendBudget {
 public:
  // To make room, a client that has taken nothing for `patience` is cut off.
  SendBudget(std::size_t max_bytes, Millis patience) : max_bytes_(max_bytes), patience_(patience) {}

  // Fails with Overloaded, having sent nothing, if there is no room for `body`.
  Status send(Socket& socket, std::string_view head, std::string_view body, Millis stall_limit);

 private:
  struct Sending {
    Socket* socket;
    std::size_t bytes;  // 0 once it has been cut off
    Clock::time_point last_progress;
  };

  bool make_room(std::size_t bytes);

  const std::size_t max_bytes_;
  const Millis patience_;
  std::mutex mutex_;
  std::list<Sending> sendings_;
  std::size_t held_ = 0;
};

}  // namespace rayscope
