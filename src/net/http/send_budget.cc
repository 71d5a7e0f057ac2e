#include "net/http/send_budget.h"

#include <utility>

#include "base/counters.h"

namespace rayscope {
namespace {

constexpr std::size_t kPiece = 64U << 10U;

Counter cut_off("http_slow_clients_cut_off",
                "Clients that were cut off because they did not read, while others needed room.");
Counter refused("http_answers_refused",
                "Answers replaced by 429 because too many bytes were waiting to be read.");

}  // namespace

Status SendBudget::send(Socket& socket, std::string_view head, std::string_view body,
                        Millis stall_limit) {
  std::list<PendingResponse>::iterator own;
  {
    const MutexLock lock(mutex_);
    if (!make_room(body.size())) {
      refused.add();
      return Error{ErrorKind::Overloaded, "Too many large answers are being sent."};
    }
    held_bytes_ += body.size();
    own = responses_.insert(responses_.end(), {&socket, body.size(), Clock::now()});
  }

  Status sent = socket.write_all(head, stall_limit);
  for (std::size_t at = 0; sent && at < body.size(); at += kPiece) {
    sent = socket.write_all(body.substr(at, kPiece), stall_limit);
    const MutexLock lock(mutex_);
    own->last_progress = Clock::now();
  }

  const MutexLock lock(mutex_);
  held_bytes_ -= own->bytes;
  responses_.erase(own);
  return sent;
}

bool SendBudget::make_room(std::size_t bytes) {
  // A response larger than the whole budget is allowed when it is the only one.
  const auto fits = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return held_bytes_ == 0 || held_bytes_ + bytes <= max_bytes_;
  };
  for (PendingResponse& response : responses_) {
    if (fits()) break;
    if (response.bytes == 0 || Clock::now() - response.last_progress < max_stall_) continue;
    response.socket->shut_down();
    held_bytes_ -= std::exchange(response.bytes, 0);
    cut_off.add();
  }
  return fits();
}

}  // namespace rayscope
