#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <set>
#include <thread>

#include "base/worker_pool.h"
#include "net/http/http.h"
#include "net/socket.h"

namespace rayscope {

using HttpHandler = std::function<HttpResponse(const HttpRequest&)>;

struct HttpLimits {
  std::size_t max_connections = 1024;
  std::size_t max_body = 1U << 20U;
  Millis request_time = 60s;  // from the end of one request to the end of the next
  Millis write_stall = 30s;
};

// Gives each connection a thread, so a handler may block and a slow one delays no other.
class HttpServer {
 public:
  HttpServer(Listener listener, HttpHandler handler, HttpLimits limits = {});
  // Closes every connection and waits for the handlers.
  ~HttpServer();

  const Address& address() const { return listener_.address(); }

 private:
  void accept_connections();
  void serve(Socket& socket);
  bool serve_one(Socket& socket, std::string& unread);
  Status send(Socket& socket, const HttpResponse& response, bool with_body, bool keep_alive) const;

  Listener listener_;
  HttpHandler handler_;
  HttpLimits limits_;
  std::mutex mutex_;
  std::set<Socket*> connections_;
  std::atomic<bool> stopping_ = false;
  WorkerPool workers_;
  std::thread acceptor_;
};

}  // namespace rayscope
