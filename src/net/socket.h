#pragma once

#include <span>
#include <string_view>

#include "base/clock.h"
#include "base/file_descriptor.h"
#include "base/result.h"
#include "net/address.h"

namespace rayscope {

// A TCP connection on which every read and write has a timeout.
class Socket {
 public:
  explicit Socket(FileDescriptor descriptor);

  static Result<Socket> connect(const Address& address, Deadline deadline);

  // Returns 0 once the peer has closed.
  Result<std::size_t> read_some(std::span<char> buffer, Deadline deadline);
  // Gives up when the peer reads nothing for `stall_limit`.
  Status write_all(std::string_view data, Millis stall_limit);

  bool peer_has_closed() const;
  // This machine's address, as the peer sees it.
  std::string local_host() const;
  // Wakes a thread that waits on this socket. Safe to call from any thread.
  void shut_down();
  int descriptor() const { return descriptor_.get(); }

 private:
  Status wait_for(short events, Deadline deadline) const;

  FileDescriptor descriptor_;
};

class Listener {
 public:
  // Port 0 picks a free one.
  static Result<Listener> bind(const Address& address);

  // Blocks until a peer connects or shut_down() is called.
  Result<Socket> accept();
  void shut_down();
  const Address& address() const { return address_; }

 private:
  Listener(FileDescriptor descriptor, Address address)
      : descriptor_(std::move(descriptor)), address_(std::move(address)) {}

  FileDescriptor descriptor_;
  Address address_;
};

}  // namespace rayscope
