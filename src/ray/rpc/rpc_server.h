#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "ray/rpc/rpc_channel.h"

namespace rayscope {

// The sending end of a server-streaming call.
class RpcStreamWriter {
 public:
  virtual ~RpcStreamWriter() = default;
  // Sends the initial metadata now. Call it at most once, before the first write.
  virtual void send_metadata(const std::multimap<std::string, std::string>& metadata) = 0;
  // Blocks while the client is not reading. Fails once the call is cancelled.
  virtual Status write(std::string_view message) = 0;
  // True once the client has left or the server is stopping.
  virtual bool cancelled() const = 0;
};

struct RpcLimits {
  std::size_t max_message = 20U << 20U;
  int max_calls = 32;    // unary calls in flight
  int max_streams = 64;  // counted apart, so that followed logs cannot starve the unary calls
};

// Serves gRPC methods, named "/package.Service/Method", with handlers that may block.
// A handler's error becomes the call's status. Calls without the token are refused.
class RpcServer {
 public:
  // Returns the serialised reply.
  using Handler = std::function<Result<std::string>(std::string_view request)>;
  using StreamHandler = std::function<Status(std::string_view request, RpcStreamWriter&)>;

  explicit RpcServer(Credentials credentials, RpcLimits limits = {});
  ~RpcServer();

  // Add every method before start().
  void add_raw(std::string method, Handler handler);
  void add_raw_stream(std::string method, StreamHandler handler);

  template <typename Request, typename Reply>
  void add(std::string method, std::function<Status(const Request&, Reply&)> handler) {
    add_raw(std::move(method),
            [handler = std::move(handler)](std::string_view bytes) -> Result<std::string> {
              Request request;
              TRY(parse_request(bytes, request));
              Reply reply;
              TRY(handler(request, reply));
              return reply.SerializeAsString();
            });
  }

  template <typename Request>
  void add_stream(std::string method,
                  std::function<Status(const Request&, RpcStreamWriter&)> handler) {
    add_raw_stream(
        std::move(method),
        [handler = std::move(handler)](std::string_view bytes, RpcStreamWriter& writer) -> Status {
          Request request;
          TRY(parse_request(bytes, request));
          return handler(request, writer);
        });
  }

  // Listens on the same port of every host, and returns it. Port 0 picks a free one.
  // After a failure it may be called again.
  Result<int> start(const std::vector<std::string>& hosts, int port);
  // Cancels the calls in flight and waits for their handlers.
  void stop();

  static Status parse_request(std::string_view bytes, WireMessage& request);

 private:
  class Service;
  std::unique_ptr<Service> service_;
};

}  // namespace rayscope
