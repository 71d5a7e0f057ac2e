#include "net/http/http_proxy.h"

#include <openssl/sha.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/log.h"
#include "base/text.h"
#include "net/http/http_wire.h"
#include "net/socket.h"

namespace rayscope {
namespace {

// These are not forwarded. They describe the client's connection, or how it framed the body.
constexpr std::array<std::string_view, 7> kHopHeaders = {
    "Connection",     "Keep-Alive", "Proxy-Connection", "TE", "Transfer-Encoding",
    "Content-Length", "Expect"};

constexpr std::string_view kSwitchingProtocols = "HTTP/1.1 101";

std::string upstream_head(const HttpRequest& request) {
  Fields headers = request.headers;
  std::erase_if(headers, [](const auto& header) {
    return std::ranges::any_of(kHopHeaders,
                               [&](auto name) { return equals_ignoring_case(header.first, name); });
  });
  // With "close", the end of the connection is the end of the answer, which need not be parsed.
  headers.emplace_back("Connection", find_field(headers, "Upgrade") ? "Upgrade" : "close");
  if (request.method != "GET" || !request.body.empty()) {
    headers.emplace_back("Content-Length", std::to_string(request.body.size()));
  }
  std::string head = fmt::format("{} {} HTTP/1.1\r\n", request.method, request.target);
  append_headers(head, headers);
  return head + "\r\n";
}

class Relay {
 public:
  Relay(Socket& client, Socket& upstream, const ProxyLimits& limits, bool wants_upgrade)
      : client_(client), upstream_(upstream), limits_(limits), wants_upgrade_(wants_upgrade) {}

  void run(std::string_view unread) {
    while (relay_once(unread)) {
    }
    if (!answer_start_.empty()) return;
    constexpr std::string_view kText = "The server behind this one gave no answer.\n";
    std::ignore = client_.write_all(
        fmt::format("HTTP/1.1 502 Bad Gateway\r\nConnection: close\r\nContent-Type: text/plain\r\n"
                    "Content-Length: {}\r\n\r\n{}",
                    kText.size(), kText),
        limits_.write_stall);
  }

  // Use this when the WebSocket handshake with each side is already done.
  void run_upgraded(std::string_view unread) {
    answer_start_ = kSwitchingProtocols;
    run(unread);
  }

 private:
  bool relay_once(std::string_view& unread) {
    // Before an upgrade, more from the client would be a request that our server has not checked.
    const bool upgraded = answer_start_ == kSwitchingProtocols;
    if (upgraded && !upstream_.write_all(std::exchange(unread, {}), limits_.write_stall)) {
      return false;
    }
    std::array<pollfd, 2> sides = {
        {{upstream_.descriptor(), POLLIN, 0},
         {client_.descriptor(), static_cast<short>(upgraded ? POLLIN : POLLRDHUP), 0}}};
    const int wait_ms = upgraded ? -1 : static_cast<int>(limits_.idle_time.count());
    const int ready = poll(sides.data(), sides.size(), wait_ms);
    if (ready <= 0) return ready < 0 && errno == EINTR;
    if (sides[0].revents != 0) {
      const std::string_view data = receive(upstream_);
      answer_start_ += data.substr(0, kSwitchingProtocols.size() - answer_start_.size());
      if (!send(client_, data)) return false;
      // Having refused an upgrade, the upstream would wait for another request.
      if (wants_upgrade_ && !kSwitchingProtocols.starts_with(answer_start_)) {
        shutdown(upstream_.descriptor(), SHUT_WR);
      }
    }
    return sides[1].revents == 0 || (upgraded && send(upstream_, receive(client_)));
  }

  // Empty once the peer has closed.
  std::string_view receive(Socket& socket) {
    const auto count = socket.read_some(buffer_, after(limits_.write_stall));
    return {buffer_.data(), count ? *count : 0};
  }

  bool send(Socket& socket, std::string_view data) const {
    return !data.empty() && socket.write_all(data, limits_.write_stall).has_value();
  }

  Socket& client_;
  Socket& upstream_;
  ProxyLimits limits_;
  bool wants_upgrade_;
  std::string answer_start_;
  std::array<char, 16384> buffer_{};
};

// RFC 6455, section 4.2.2.
std::string websocket_acceptance(std::string_view key) {
  const std::string salted = fmt::format("{}258EAFA5-E914-47DA-95CA-C5AB0DC85B11", key);
  std::string digest(SHA_DIGEST_LENGTH, '\0');
  SHA1(reinterpret_cast<const unsigned char*>(salted.data()), salted.size(),
       reinterpret_cast<unsigned char*>(digest.data()));
  return fmt::format(
      "{} Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
      "Sec-WebSocket-Accept: {}\r\n\r\n",
      kSwitchingProtocols, to_base64(digest));
}

Status close_websocket(Socket& client, const ProxyLimits& limits) {
  constexpr std::string_view kNormalClosure = "\x88\x02\x03\xe8";
  TRY(client.write_all(kNormalClosure, limits.write_stall));
  std::array<char, 256> client_close_frame{};
  std::ignore = client.read_some(client_close_frame, after(limits.connect_time));
  return {};
}

// Reads a byte at a time, so that the first frames stay in the socket.
Result<Socket> open_websocket(const Address& upstream, const HttpRequest& request,
                              const ProxyLimits& limits) {
  constexpr std::size_t kMaxHead = 16384;
  TRY_ASSIGN(Socket socket, Socket::connect(upstream, after(limits.connect_time)));
  TRY(socket.write_all(upstream_head(request), limits.write_stall));
  std::string head;
  const Deadline deadline = after(limits.idle_time);
  while (!head.ends_with("\r\n\r\n") && head.size() < kMaxHead) {
    char byte = 0;
    TRY_ASSIGN(const std::size_t count, socket.read_some({&byte, 1}, deadline));
    if (count == 0) break;
    head += byte;
  }
  if (head.starts_with(kSwitchingProtocols) && head.ends_with("\r\n\r\n")) return socket;
  return fail(ErrorKind::Unavailable, "{} answered {}", upstream.to_string(), quote(head));
}

}  // namespace

Result<HttpResponse> accept_websocket(const HttpRequest& request, UpstreamFinder find_upstream,
                                      ProxyLimits limits) {
  const auto key = find_field(request.headers, "Sec-WebSocket-Key");
  if (!key ||
      !equals_ignoring_case(find_field(request.headers, "Upgrade").value_or(""), "websocket"))
    return invalid("this route takes a WebSocket.");
  // The client is granted no extension or protocol, so the upstream must be asked for none.
  HttpRequest passed{.target = request.target, .headers = request.headers};
  std::erase_if(passed.headers, [](const auto& header) {
    return equals_ignoring_case(header.first, "Sec-WebSocket-Extensions") ||
           equals_ignoring_case(header.first, "Sec-WebSocket-Protocol");
  });
  auto serve = [acceptance = websocket_acceptance(*key), passed, limits,
                find_upstream = std::move(find_upstream)](Socket& client,
                                                          std::string_view unread) -> Status {
    TRY(client.write_all(acceptance, limits.write_stall));
    TRY_ASSIGN(const std::optional<Address> address, find_upstream(client));
    if (client.peer_has_closed()) return {};
    if (!address) return close_websocket(client, limits);
    TRY_ASSIGN(Socket upstream, open_websocket(*address, passed, limits));
    Relay(client, upstream, limits, true).run_upgraded(unread);
    return {};
  };
  return HttpResponse{
      .take_over = [serve = std::move(serve)](Socket& client, std::string_view unread) {
        if (const Status served = serve(client, unread); !served)
          log_warning("a WebSocket was cut off: {}", served.error().message);
      }};
}

Result<HttpResponse> proxy_request(const Address& upstream, const HttpRequest& request,
                                   ProxyLimits limits) {
  TRY_ASSIGN(Socket connected, Socket::connect(upstream, after(limits.connect_time)));
  const auto socket = std::make_shared<Socket>(std::move(connected));
  TRY(socket->write_all(upstream_head(request), limits.write_stall));
  TRY(socket->write_all(request.body, limits.write_stall));
  const bool wants_upgrade = find_field(request.headers, "Upgrade").has_value();
  return HttpResponse{.take_over = [=](Socket& client, std::string_view unread) {
    Relay(client, *socket, limits, wants_upgrade).run(unread);
  }};
}

}  // namespace rayscope
