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
  std::unique_lock lock(mutex_);
  if (!make_room(body.size())) {
    refused.add();
    return Error{ErrorKind::Overloaded, "Too many large answers are being sent."};
  }
  held_ += body.size();
  const auto own = sendings_.insert(sendings_.end(), {&socket, body.size(), Clock::now()});
  lock.unlock();

  Status sent = socket.write_all(head, stall_limit);
  for (std::size_t at = 0; sent && at < body.size(); at += kPiece) {
    sent = socket.write_all(body.substr(at, kPiece), stall_limit);
    const std::scoped_lock progress(mutex_);
    own->last_progress = Clock::now();
  }

  lock.lock();
  held_ -= own->bytes;
  sendings_.erase(own);
  return sent;
}

bool SendBudget::make_room(std::size_t bytes) {
  // An answer that is larger than the whole budget goes alone.
  const auto fits = [&] { return held_ == 0 || held_ + bytes <= max_bytes_; };
  for (Sending& sending : sendings_) {
    if (fits()) break;
    if (sending.bytes == 0 || Clock::now() - sending.last_progress < patience_) continue;
    sending.socket->shut_down();
    held_ -= std::exchange(sending.bytes, 0);
    cut_off.add();
  }
  return fits();
}

}  // namespace rayscope
