#pragma once

#include <atomic>
#include <functional>
#include <set>
#include <thread>

#include "base/mutex.h"
#include "base/worker_pool.h"
#include "net/http/http.h"
#include "net/socket.h"

namespace rayscope {

using HttpHandler = std::function<HttpResponse(const HttpRequest&)>;

struct HttpLimits {
  std::size_t max_connections = 1024;
  std::size_t max_body = 1U << 20U;
  Millis request_time = 60s;  // from the end of one request to the end of the next
  Millis write_stall = 30s;   // how long a client may go without reading
};

// Gives each connection its own thread, so a handler may block without delaying the others.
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
  Mutex mutex_;
  std::set<Socket*> connections_ ABSL_GUARDED_BY(mutex_);
  std::atomic<bool> stopping_ = false;
  WorkerPool workers_;
  std::thread acceptor_;
};

}  // namespace rayscope
