#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/mutex.h"
#include "base/result.h"
#include "net/address.h"

namespace grpc {
class Channel;
}
namespace google::protobuf {
class MessageLite;
}

namespace rayscope {

using WireMessage = google::protobuf::MessageLite;

// PEM texts for Ray's mutual TLS.
struct TlsFiles {
  std::string certificate;
  std::string key;
  std::string authority;
};

// Reads the files in RAY_TLS_{SERVER_CERT,SERVER_KEY,CA_CERT}. Gives nullopt without RAY_USE_TLS.
Result<std::optional<TlsFiles>> load_tls_files();

// Call before any use of gRPC. Its own log lines stay off stderr, unless GRPC_VERBOSITY is set.
void prepare_grpc();

struct Credentials {
  std::string token;  // if empty, no token is sent
  std::optional<TlsFiles> tls;
};

struct RpcStreamReader {
  // Gets the server's initial metadata, before any message.
  std::function<Status(const std::multimap<std::string, std::string>&)> on_metadata;
  std::function<Status(std::string_view message)> on_message;
  // If set, this is polled several times a second while the stream is silent.
  std::function<bool()> cancelled;
};

// Blocking calls to one gRPC peer, from any thread. `method` is "/package.Service/Method".
class RpcChannel {
 public:
  RpcChannel(Address peer, Credentials credentials);

  Status call(const char* method, const WireMessage& request, WireMessage& reply,
              Deadline deadline) const;
  // Takes and returns serialised messages, for replies that are too large to parse at once.
  Result<std::string> call_raw(const char* method, std::string_view request,
                               Deadline deadline) const;
  Status stream(const char* method, const WireMessage& request, Deadline deadline,
                const RpcStreamReader& reader) const;

  const Address& peer() const { return peer_; }
  const Credentials& credentials() const { return credentials_; }

 private:
  std::shared_ptr<grpc::Channel> channel() const;

  Address peer_;
  Credentials credentials_;
  mutable Mutex mutex_;
  mutable std::shared_ptr<grpc::Channel> channel_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rayscope
