#include "net/socket.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <memory>

#include "base/system.h"

namespace rayscope {
namespace {

using Resolved = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

Result<Resolved> resolve(const Address& address) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = AI_NUMERICSERV;
  // A container image may have no /etc/hosts.
  const char* host = address.host == "localhost" ? "127.0.0.1" : address.host.c_str();
  addrinfo* found = nullptr;
  const int code = getaddrinfo(host, std::to_string(address.port).c_str(), &hints, &found);
  if (code != 0) {
    return fail(ErrorKind::Unavailable, "cannot resolve {}: {}", address.host, gai_strerror(code));
  }
  return Resolved(found, freeaddrinfo);
}

void enable(int descriptor, int level, int option) {
  const int on = 1;
  setsockopt(descriptor, level, option, &on, sizeof on);
}

Error socket_error() {
  return {ErrorKind::Unavailable, errno_text()};
}

}  // namespace

Socket::Socket(FileDescriptor descriptor) : descriptor_(std::move(descriptor)) {
  enable(descriptor_.get(), IPPROTO_TCP, TCP_NODELAY);
}

Result<Socket> Socket::connect(const Address& address, Deadline deadline) {
  TRY_ASSIGN(const Resolved resolved, resolve(address));
  Error last;
  for (const addrinfo* next = resolved.get(); next != nullptr; next = next->ai_next) {
    Socket socket(
        FileDescriptor(::socket(next->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)));
    if (::connect(socket.descriptor(), next->ai_addr, next->ai_addrlen) == 0) return socket;
    if (errno == EINPROGRESS) {
      TRY(socket.wait_for(POLLOUT, deadline));
      int code = 0;
      socklen_t size = sizeof code;
      getsockopt(socket.descriptor(), SOL_SOCKET, SO_ERROR, &code, &size);
      if (code == 0) return socket;
      errno = code;
    }
    last = socket_error();
  }
  return last;
}

Result<std::size_t> Socket::read_some(std::span<char> buffer, Deadline deadline) {
  while (true) {
    const ssize_t count = ::recv(descriptor(), buffer.data(), buffer.size(), 0);
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno != EAGAIN && errno != EINTR) return socket_error();
    TRY(wait_for(POLLIN, deadline));
  }
}

Status Socket::write_all(std::string_view data, Millis stall_limit) {
  while (!data.empty()) {
    const ssize_t count = ::send(descriptor(), data.data(), data.size(), MSG_NOSIGNAL);
    if (count >= 0) {
      data.remove_prefix(count);
    } else if (errno == EAGAIN || errno == EINTR) {
      TRY(wait_for(POLLOUT, after(stall_limit)));
    } else {
      return socket_error();
    }
  }
  return {};
}

std::string Socket::local_host() const {
  sockaddr_storage own{};
  socklen_t size = sizeof own;
  std::array<char, NI_MAXHOST> host{};
  auto* address = reinterpret_cast<sockaddr*>(&own);
  const bool known =
      getsockname(descriptor_.get(), address, &size) == 0 &&
      getnameinfo(address, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST) == 0;
  return known ? host.data() : "127.0.0.1";
}

bool Socket::peer_has_closed() const {
  return wait_for(POLLRDHUP, Clock::now()).has_value();
}

void Socket::shut_down() {
  ::shutdown(descriptor(), SHUT_RDWR);
}

Status Socket::wait_for(short events, Deadline deadline) const {
  pollfd watched{.fd = descriptor(), .events = events};
  while (true) {
    const Millis wait = std::min<Millis>(time_left(deadline), 1h);
    const int ready = ::poll(&watched, 1, static_cast<int>(wait.count()));
    if (ready > 0) return {};
    if (ready < 0 && errno != EINTR) return socket_error();
    if (Clock::now() >= deadline) return Error{ErrorKind::Timeout, "timed out"};
  }
}

Result<Listener> Listener::bind(const Address& address) {
  TRY_ASSIGN(const Resolved resolved, resolve(address));
  FileDescriptor descriptor(::socket(resolved->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  enable(descriptor.get(), SOL_SOCKET, SO_REUSEADDR);
  sockaddr_in6 bound{};  // the port lies at the same offset in both families
  socklen_t size = sizeof bound;
  if (::bind(descriptor.get(), resolved->ai_addr, resolved->ai_addrlen) != 0 ||
      ::listen(descriptor.get(), SOMAXCONN) != 0 ||
      getsockname(descriptor.get(), reinterpret_cast<sockaddr*>(&bound), &size) != 0) {
    return invalid("cannot listen on {}: {}", address.to_string(), errno_text());
  }
  return Listener(std::move(descriptor), {address.host, ntohs(bound.sin6_port)});
}

Result<Socket> Listener::accept() {
  FileDescriptor accepted(
      ::accept4(descriptor_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!accepted) return socket_error();
  return Socket(std::move(accepted));
}

void Listener::shut_down() {
  ::shutdown(descriptor_.get(), SHUT_RDWR);
}

}  // namespace rayscope
