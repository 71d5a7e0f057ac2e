#include "net/http/http_server.h"

#include <memory>

#include "base/counters.h"
#include "base/log.h"
#include "net/http/http_wire.h"
#include "net/http/send_budget.h"

namespace rayscope {
namespace {

Counter refused_connections("http_connections_refused",
                            "Connections answered 429 because too many were open.");

// Only larger bodies count against the budget. The connection limit bounds the smaller ones.
constexpr std::size_t kLargeBody = 128U << 10U;
// One budget is shared by all servers in the process.
SendBudget unsent_answers(128U << 20U, 2s);

HttpResponse too_busy(std::string_view reason) {
  HttpResponse response = text_response(429, fmt::format("{} Try again shortly.\n", reason));
  response.headers.emplace_back("Retry-After", "1");
  return response;
}

class ChunkedBody final : public BodyStream {
 public:
  ChunkedBody(Socket& socket, Millis stall_limit) : socket_(socket), stall_limit_(stall_limit) {}

  Status write(std::string_view data) override {
    if (data.empty()) return {};  // an empty chunk would end the body
    chunk_.clear();
    chunk_.append(fmt::format("{:x}\r\n", data.size())).append(data).append("\r\n");
    return socket_.write_all(chunk_, stall_limit_);
  }
  bool client_has_left() const override { return socket_.peer_has_closed(); }

 private:
  Socket& socket_;
  Millis stall_limit_;
  std::string chunk_;  // a member, so that its allocation is reused
};

}  // namespace

HttpServer::HttpServer(Listener listener, HttpHandler handler, HttpLimits limits)
    : listener_(std::move(listener)),
      handler_(std::move(handler)),
      limits_(limits),
      workers_(limits.max_connections, 0),
      acceptor_([this] { accept_connections(); }) {}

HttpServer::~HttpServer() {
  stopping_ = true;
  listener_.shut_down();
  acceptor_.join();
  const MutexLock lock(mutex_);
  for (Socket* connection : connections_) connection->shut_down();
}

void HttpServer::accept_connections() {
  while (!stopping_) {
    auto accepted = listener_.accept();
    if (!accepted) {
      if (!stopping_) std::this_thread::sleep_for(10ms);  // out of descriptors: do not spin
      continue;
    }
    const auto socket = std::make_shared<Socket>(*std::move(accepted));
    if (workers_.submit([this, socket] { serve(*socket); })) continue;
    refused_connections.add();
    std::ignore = send(*socket, too_busy("Too many open connections."), true, false);
  }
}

void HttpServer::serve(Socket& socket) {
  {
    const MutexLock lock(mutex_);
    connections_.insert(&socket);
  }
  try {
    std::string unread;
    while (!stopping_ && serve_one(socket, unread)) {
    }
  } catch (const std::exception& error) {
    log_error("a request failed: {}", error.what());
    std::ignore = send(socket, text_response(500, "Internal error.\n"), true, false);
  }
  const MutexLock lock(mutex_);
  connections_.erase(&socket);
}

bool HttpServer::serve_one(Socket& socket, std::string& unread) {
  const auto read = read_request(socket, unread, limits_.max_body, after(limits_.request_time));
  if (!read) {
    const auto [kind, message] = read.error();
    if (kind == ErrorKind::InvalidArgument || kind == ErrorKind::Overloaded) {
      const int status = kind == ErrorKind::Overloaded ? 413 : 400;
      std::ignore = send(socket, text_response(status, message + "\n"), true, false);
    }
    return false;
  }
  const std::optional<HttpRequest>& request = *read;
  if (!request) return false;
  const HttpResponse response = handler_(*request);
  if (response.take_over) {
    response.take_over(socket, unread);
    return false;
  }
  const bool keep_alive = find_field(request->headers, "Connection") != "close";
  return send(socket, response, request->method != "HEAD", keep_alive).has_value() && keep_alive;
}

Status HttpServer::send(Socket& socket, const HttpResponse& response, bool with_body,
                        bool keep_alive) const {
  std::string head = fmt::format(
      "HTTP/1.1 {} {}\r\nX-Content-Type-Options: nosniff\r\nConnection: {}\r\n", response.status,
      reason_phrase(response.status), keep_alive ? "keep-alive" : "close");
  if (!response.content_type.empty()) {
    append_headers(head, {{"Content-Type", response.content_type}});
  }
  append_headers(head, response.headers);
  head += response.stream ? "Transfer-Encoding: chunked\r\n\r\n"
                          : fmt::format("Content-Length: {}\r\n\r\n", response.body.size());
  if (with_body && response.body.size() > kLargeBody) {
    Status sent = unsent_answers.send(socket, head, response.body, limits_.write_stall);
    if (sent || sent.error().kind != ErrorKind::Overloaded) return sent;
    return send(socket, too_busy(sent.error().message), true, keep_alive);
  }
  TRY(socket.write_all(head, limits_.write_stall));
  if (!with_body) return {};
  if (!response.stream) return socket.write_all(response.body, limits_.write_stall);
  ChunkedBody body(socket, limits_.write_stall);
  TRY(response.stream(body));
  return socket.write_all("0\r\n\r\n", limits_.write_stall);
}

}  // namespace rayscope
