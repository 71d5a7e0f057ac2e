#include "ray/rpc/rpc_server.h"

#include <google/protobuf/message_lite.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/support/method_handler.h>
#include <grpcpp/support/sync_stream.h>

#include <list>

#include "base/counters.h"
#include "net/http/admission.h"
#include "net/socket.h"
#include "net/token.h"
#include "ray/rpc/byte_buffer.h"

namespace rayscope {
namespace {

using grpc::ByteBuffer;
using grpc::internal::RpcMethod;

constexpr int kPortAttempts = 5;

Counter calls_served("rpc_calls_served", "gRPC calls received.");
Counter calls_refused("rpc_calls_refused", "gRPC calls received that ended in an error.");

grpc::StatusCode code_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::InvalidArgument:
      return grpc::StatusCode::INVALID_ARGUMENT;
    case ErrorKind::NotFound:
      return grpc::StatusCode::NOT_FOUND;
    case ErrorKind::Unauthenticated:
      return grpc::StatusCode::UNAUTHENTICATED;
    case ErrorKind::Unavailable:
      return grpc::StatusCode::UNAVAILABLE;
    case ErrorKind::Timeout:
      return grpc::StatusCode::DEADLINE_EXCEEDED;
    case ErrorKind::Overloaded:
      return grpc::StatusCode::RESOURCE_EXHAUSTED;
    case ErrorKind::Unsupported:
      return grpc::StatusCode::UNIMPLEMENTED;
    case ErrorKind::Internal:
      break;
  }
  return grpc::StatusCode::INTERNAL;
}

class StreamWriter final : public RpcStreamWriter {
 public:
  StreamWriter(grpc::ServerContext& context, grpc::ServerWriter<ByteBuffer>& writer)
      : context_(context), writer_(writer) {}

  void send_metadata(const std::multimap<std::string, std::string>& metadata) override {
    for (const auto& [key, value] : metadata) context_.AddInitialMetadata(key, printable(value));
    writer_.SendInitialMetadata();
  }
  Status write(std::string_view message) override {
    if (writer_.Write(to_buffer(message))) return {};
    return Error{ErrorKind::Unavailable, "the client has left"};
  }
  bool cancelled() const override { return context_.IsCancelled(); }

 private:
  // gRPC aborts the process if a metadata value is not printable ASCII.
  static std::string printable(std::string value) {
    std::ranges::replace_if(value, [](char c) { return c < ' ' || c > '~'; }, '?');
    return value;
  }

  grpc::ServerContext& context_;
  grpc::ServerWriter<ByteBuffer>& writer_;
};

std::shared_ptr<grpc::ServerCredentials> transport_for(const std::optional<TlsFiles>& tls) {
  if (!tls) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options(
      GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = tls->authority;
  options.pem_key_cert_pairs.push_back({tls->key, tls->certificate});
  return grpc::SslServerCredentials(options);
}

// gRPC does not say why a bind failed, and cannot pick one port for several hosts.
Result<int> probe_port(const std::vector<std::string>& hosts, int port) {
  for (const std::string& host : hosts) {
    TRY_ASSIGN(const Listener listener, Listener::bind({host, port}));
    port = listener.address().port;
  }
  return port;
}

}  // namespace

class RpcServer::Service : public grpc::Service {
 public:
  Service(Credentials credentials, RpcLimits limits)
      : credentials_(std::move(credentials)),
        limits_(limits),
        streams_(static_cast<std::size_t>(limits.max_streams), 0, 0ms),
        calls_(static_cast<std::size_t>(limits.max_calls), kMaxWaitingCalls, 10s) {}

  void add(std::string path, Handler handler) {
    const auto run = [this, handler = std::move(handler)](Service*, grpc::ServerContext* context,
                                                          const ByteBuffer* request,
                                                          ByteBuffer* reply) {
      return serve(*context, *request, calls_, [&](std::string_view bytes) -> Status {
        TRY_ASSIGN(const std::string answer, handler(bytes));
        *reply = to_buffer(answer);
        return {};
      });
    };
    add_method(std::move(path), RpcMethod::NORMAL_RPC,
               new grpc::internal::RpcMethodHandler<Service, ByteBuffer, ByteBuffer>(run, this));
  }

  void add_stream(std::string path, StreamHandler handler) {
    const auto run = [this, handler = std::move(handler)](Service*, grpc::ServerContext* context,
                                                          const ByteBuffer* request,
                                                          grpc::ServerWriter<ByteBuffer>* sink) {
      StreamWriter writer(*context, *sink);
      return serve(*context, *request, streams_,
                   [&](std::string_view bytes) { return handler(bytes, writer); });
    };
    add_method(
        std::move(path), RpcMethod::SERVER_STREAMING,
        new grpc::internal::ServerStreamingHandler<Service, ByteBuffer, ByteBuffer>(run, this));
  }

  Result<int> listen(const std::vector<std::string>& hosts, int wanted_port) {
    TRY_ASSIGN(const int port, probe_port(hosts, wanted_port));
    grpc::ResourceQuota quota;
    quota.SetMaxThreads(limits_.max_calls + kMaxWaitingCalls + limits_.max_streams + kPollers);
    grpc::ServerBuilder builder;
    builder.SetResourceQuota(quota);
    builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kPollers);
    builder.SetMaxReceiveMessageSize(static_cast<int>(limits_.max_message));
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    builder.AddChannelArgument(GRPC_ARG_TCP_READ_CHUNK_SIZE, kFirstReadBytes);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);  // Ray's clients ping often
    const auto transport = transport_for(credentials_.tls);
    for (const std::string& host : hosts) {
      builder.AddListeningPort(Address{host, port}.to_string(), transport);
    }
    builder.RegisterService(this);
    server_ = builder.BuildAndStart();
    if (server_) return port;
    return fail(ErrorKind::Unavailable, "cannot serve gRPC on port {}: {}", port,
                credentials_.tls ? "it is taken, or the TLS files are unusable" : "it is taken");
  }

  void stop() {
    if (server_) server_->Shutdown(std::chrono::system_clock::now());
    server_.reset();
  }

 private:
  static constexpr int kPollers = 2;
  static constexpr int kMaxWaitingCalls = 256;

  void add_method(std::string path, RpcMethod::RpcType type,
                  grpc::internal::MethodHandler* handler) {
    const std::string& kept = paths_.emplace_back(std::move(path));
    AddMethod(new grpc::internal::RpcServiceMethod(kept.c_str(), type, handler));
  }

  Status authorise(const grpc::ServerContext& context) const {
    if (credentials_.token.empty()) return {};
    const auto found = context.client_metadata().find("authorization");
    if (found != context.client_metadata().end() &&
        bearer_matches({found->second.data(), found->second.size()}, credentials_.token)) {
      return {};
    }
    return Error{ErrorKind::Unauthenticated, "the call lacks this cluster's token"};
  }

  grpc::Status serve(const grpc::ServerContext& context, const ByteBuffer& request,
                     AdmissionGate& gate,
                     const std::function<Status(std::string_view)>& handler) const {
    calls_served.add();
    const Status outcome = [&]() -> Status {
      TRY(authorise(context));
      const auto ticket = gate.enter();
      if (!ticket) return Error{ErrorKind::Overloaded, "too many calls are in flight"};
      grpc::Slice bytes;
      if (!request.TrySingleSlice(&bytes).ok() && !request.DumpToSingleSlice(&bytes).ok()) {
        return invalid("the request is unreadable");
      }
      return handler({reinterpret_cast<const char*>(bytes.begin()), bytes.size()});
    }();
    if (outcome) return grpc::Status::OK;
    calls_refused.add();
    return {code_of(outcome.error().kind), outcome.error().message};
  }

  Credentials credentials_;
  RpcLimits limits_;
  AdmissionGate streams_;
  AdmissionGate calls_;
  std::list<std::string> paths_;  // gRPC keeps pointers to them
  std::unique_ptr<grpc::Server> server_;
};

RpcServer::RpcServer(Credentials credentials, RpcLimits limits)
    : service_(std::make_unique<Service>(std::move(credentials), limits)) {}

RpcServer::~RpcServer() {
  stop();
}

void RpcServer::add_raw(std::string method, Handler handler) {
  service_->add(std::move(method), std::move(handler));
}

void RpcServer::add_raw_stream(std::string method, StreamHandler handler) {
  service_->add_stream(std::move(method), std::move(handler));
}

Result<int> RpcServer::start(const std::vector<std::string>& hosts, int port) {
  // A port that was free on the first host may be taken on another.
  auto bound = service_->listen(hosts, port);
  for (int attempt = 1; !bound && port == 0 && attempt < kPortAttempts; ++attempt) {
    bound = service_->listen(hosts, port);
  }
  return bound;
}

void RpcServer::stop() {
  service_->stop();
}

Status RpcServer::parse_request(std::string_view bytes, WireMessage& request) {
  if (request.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return {};
  return invalid("the request is not a valid {}", request.GetTypeName());
}

}  // namespace rayscope
