#include "ray/rpc/rpc_channel.h"

#include <absl/synchronization/mutex.h>
#include <google/protobuf/message_lite.h>
#include <grpc/support/log.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

#include "base/counters.h"
#include "base/system.h"
#include "base/text.h"
#include "ray/rpc/byte_buffer.h"

namespace rayscope {
namespace {

constexpr int kMaxReplyBytes = std::numeric_limits<int>::max();

Counter calls_made("rpc_calls", "gRPC calls made to the cluster.");
Counter calls_failed("rpc_failures", "gRPC calls to the cluster that failed.");

std::string target_of(const Address& peer) {
  if (peer.host == "localhost") return fmt::format("ipv4:127.0.0.1:{}", peer.port);
  if (!is_ip_address(peer.host)) return "dns:///" + peer.to_string();
  return (peer.host.find(':') == std::string::npos ? "ipv4:" : "ipv6:") + peer.to_string();
}

Error to_error(const grpc::Status& status) {
  calls_failed.add();
  const std::string& detail = status.error_message();
  switch (status.error_code()) {
    case grpc::StatusCode::DEADLINE_EXCEEDED:
      return {ErrorKind::Timeout, "timed out"};
    case grpc::StatusCode::UNAVAILABLE: {
      // gRPC wraps the cause in a chain of prefixes.
      const std::size_t cause = detail.rfind(": ");
      return {ErrorKind::Unavailable,
              cause == std::string::npos ? detail : detail.substr(cause + 2)};
    }
    case grpc::StatusCode::UNAUTHENTICATED:
    case grpc::StatusCode::PERMISSION_DENIED:
      return {ErrorKind::Unauthenticated, "the token was refused"};
    case grpc::StatusCode::UNIMPLEMENTED:
      return {ErrorKind::Unsupported, "it does not serve this call"};
    case grpc::StatusCode::INVALID_ARGUMENT:
      return {ErrorKind::InvalidArgument, detail};
    case grpc::StatusCode::NOT_FOUND:
      return {ErrorKind::NotFound, detail};
    case grpc::StatusCode::RESOURCE_EXHAUSTED:
      return {ErrorKind::Overloaded, detail};
    default:
      return {ErrorKind::Internal, detail};
  }
}

// Frees each slice once it is copied, so a large reply is not held twice.
std::string take_bytes(grpc::ByteBuffer& buffer) {
  std::string bytes;
  bytes.reserve(buffer.Length());
  std::vector<grpc::Slice> slices;
  buffer.Dump(&slices);
  buffer.Clear();
  for (grpc::Slice& slice : slices) {
    bytes.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
    slice = grpc::Slice();
  }
  return bytes;
}

// One call's context, and the queue on which its steps complete.
class Call {
 public:
  Call(const Credentials& credentials, Deadline deadline) {
    calls_made.add();
    if (deadline != Deadline::max()) {
      context.set_deadline(std::chrono::system_clock::now() + time_left(deadline));
    }
    if (!credentials.token.empty())
      context.AddMetadata("authorization", "Bearer " + credentials.token);
  }
  ~Call() {
    queue.Shutdown();
    void* tag = nullptr;
    bool ok = false;
    while (queue.Next(&tag, &ok)) {
    }
  }

  // Waits for the one step that is outstanding, and says whether it succeeded.
  bool await(const std::function<bool()>& cancelled = {}) {
    void* tag = nullptr;
    bool ok = false;
    while (cancelled) {
      const auto soon = std::chrono::system_clock::now() + 200ms;
      if (queue.AsyncNext(&tag, &ok, soon) != grpc::CompletionQueue::TIMEOUT) return ok;
      if (cancelled()) context.TryCancel();
    }
    return queue.Next(&tag, &ok) && ok;
  }

  grpc::CompletionQueue queue;
  grpc::ClientContext context;
};

std::multimap<std::string, std::string> initial_metadata(const grpc::ClientContext& context) {
  std::multimap<std::string, std::string> metadata;
  for (const auto& [key, value] : context.GetServerInitialMetadata()) {
    metadata.emplace(std::string(key.begin(), key.end()), std::string(value.begin(), value.end()));
  }
  return metadata;
}

}  // namespace

Result<std::optional<TlsFiles>> load_tls_files() {
  if (!env_flag("RAY_USE_TLS")) return std::optional<TlsFiles>();
  const auto read_pem = [](const char* variable) -> Result<std::string> {
    const auto path = env(variable);
    if (!path) return invalid("RAY_USE_TLS is on, so {} must name a PEM file.", variable);
    auto pem = read_file(*path);
    if (!pem) return invalid("{}: {}.", variable, pem.error().message);
    const std::size_t begin = pem->find("-----BEGIN");
    if (begin == std::string::npos) return invalid("{}: {} is not a PEM file.", variable, *path);
    return pem->substr(begin);
  };
  TlsFiles files;
  TRY_ASSIGN(files.certificate, read_pem("RAY_TLS_SERVER_CERT"));
  TRY_ASSIGN(files.key, read_pem("RAY_TLS_SERVER_KEY"));
  TRY_ASSIGN(files.authority, read_pem("RAY_TLS_CA_CERT"));
  return std::optional(std::move(files));
}

void prepare_grpc() {
  // Debian builds Abseil with its debug checks, which take one global lock for every mutex.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  if (!env("GRPC_VERBOSITY")) gpr_set_log_function([](gpr_log_func_args*) {});
}

RpcChannel::RpcChannel(Address peer, Credentials credentials)
    : peer_(std::move(peer)), credentials_(std::move(credentials)) {}

std::shared_ptr<grpc::Channel> RpcChannel::channel() const {
  const MutexLock lock(mutex_);
  // A failed channel is replaced, because it would wait out its back-off even if the peer is back.
  if (channel_ && channel_->GetState(false) != GRPC_CHANNEL_TRANSIENT_FAILURE) return channel_;
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxReplyBytes);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetInt(GRPC_ARG_TCP_READ_CHUNK_SIZE, kFirstReadBytes);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  // Never freed, which keeps gRPC initialised. Shutting it down with each last channel is slow.
  static const auto* const kPlain = new auto(grpc::InsecureChannelCredentials());
  const auto& tls = credentials_.tls;
  const auto transport =
      tls ? grpc::SslCredentials({tls->authority, tls->key, tls->certificate}) : *kPlain;
  channel_ = grpc::CreateCustomChannel(target_of(peer_), transport, arguments);
  return channel_;
}

Status RpcChannel::call(const char* method, const WireMessage& request, WireMessage& reply,
                        Deadline deadline) const {
  TRY_ASSIGN(const std::string bytes, call_raw(method, request.SerializeAsString(), deadline));
  if (!reply.ParseFromString(bytes)) {
    return fail(ErrorKind::Unsupported, "its reply to {} has a form that rayscope does not know",
                method);
  }
  return {};
}

Result<std::string> RpcChannel::call_raw(const char* method, std::string_view request,
                                         Deadline deadline) const {
  grpc::GenericStub stub(channel());
  Call call(credentials_, deadline);
  const auto rpc = stub.PrepareUnaryCall(&call.context, method, to_buffer(request), &call.queue);
  grpc::ByteBuffer reply;
  grpc::Status status;
  rpc->StartCall();
  rpc->Finish(&reply, &status, &call);
  call.await();
  if (!status.ok()) return to_error(status);
  return take_bytes(reply);
}

Status RpcChannel::stream(const char* method, const WireMessage& request, Deadline deadline,
                          const RpcStreamReader& reader) const {
  grpc::GenericStub stub(channel());
  Call call(credentials_, deadline);
  const auto rpc = stub.PrepareCall(&call.context, method, &call.queue);
  Status delivered;
  rpc->StartCall(&call);
  bool open = call.await(reader.cancelled);
  if (open) {
    rpc->WriteLast(to_buffer(request.SerializeAsString()), {}, &call);
    call.await(reader.cancelled);
    rpc->ReadInitialMetadata(&call);
    open = call.await(reader.cancelled);
  }
  if (open && reader.on_metadata) delivered = reader.on_metadata(initial_metadata(call.context));
  while (open && delivered) {
    grpc::ByteBuffer message;
    rpc->Read(&message, &call);
    open = call.await(reader.cancelled);
    if (open) delivered = reader.on_message(take_bytes(message));
  }
  if (!delivered) call.context.TryCancel();
  grpc::Status status;
  rpc->Finish(&status, &call);
  call.await();
  if (delivered && !status.ok()) return to_error(status);
  return delivered;
}

}  // namespace rayscope
