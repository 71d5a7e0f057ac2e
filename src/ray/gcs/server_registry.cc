#include "ray/gcs/server_registry.h"

#include <algorithm>
#include <filesystem>

#include "base/system.h"
#include "base/text.h"
#include "net/token.h"
#include "ray/gcs.pb.h"

namespace rayscope {
namespace {

constexpr const char* kServerKey = "rayscope_server";

class CommandLine {
 public:
  explicit CommandLine(std::string text) : text_(std::move(text)) {}

  bool has(std::string_view word) const { return std::ranges::count(split(text_, '\0'), word) > 0; }
  std::string_view program() const { return split(text_, '\0').front(); }
  std::string_view value(std::string_view prefix) const {
    for (const std::string_view word : split(text_, '\0')) {
      if (word.starts_with(prefix)) return word.substr(prefix.size());
    }
    return {};
  }

 private:
  std::string text_;
};

std::vector<CommandLine> running_commands() {
  std::vector<CommandLine> commands;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    if (!parse_int(entry.path().filename().string())) continue;
    if (auto text = read_file(entry.path() / "cmdline")) commands.emplace_back(*std::move(text));
  }
  return commands;
}

std::optional<Address> address_in(std::string_view text) {
  const auto address = parse_address(trim(text));
  return address ? std::optional(*address) : std::nullopt;
}

}  // namespace

std::vector<Address> local_gcs_addresses() {
  const auto private_temp = env("RAY_TMPDIR");
  const std::string temp = private_temp.value_or(env("TMPDIR").value_or("/tmp"));
  std::vector<std::pair<std::string, Address>> sessions;  // their names hold their start times
  for (const CommandLine& command : running_commands()) {
    if (!command.program().ends_with("/raylet")) continue;
    const std::filesystem::path session = command.value("--session_dir=");
    const auto address = address_in(command.value("--gcs-address="));
    if (!address || (private_temp &&
                     !session.string().starts_with((std::filesystem::path(temp) / "").string())))
      continue;
    sessions.emplace_back(session.filename().string(), *address);
  }
  std::ranges::sort(sessions, [](const auto& a, const auto& b) { return a.first > b.first; });

  std::vector<Address> addresses;
  if (const auto written = read_file(temp + "/ray/ray_current_cluster")) {
    if (const auto address = address_in(*written)) addresses.push_back(*address);
  }
  for (const auto& [name, address] : sessions) {
    if (std::ranges::count(addresses, address) == 0) addresses.push_back(address);
  }
  return addresses;
}

std::optional<Address> local_gcs_behind_client_port(int port) {
  for (const CommandLine& command : running_commands()) {
    if (command.has("ray.util.client.server") && command.has(fmt::format("--port={}", port))) {
      return address_in(command.value("--address="));
    }
  }
  return std::nullopt;
}

Status advertise_server(const GcsClient& gcs, const Address& server, Deadline deadline) {
  return gcs.kv_put("", kServerKey, server.to_string(), deadline);
}

Status withdraw_server(const GcsClient& gcs, Deadline deadline) {
  return gcs.kv_delete("", kServerKey, deadline);
}

Result<std::optional<Address>> advertised_server(const GcsClient& gcs, Deadline deadline) {
  TRY_ASSIGN(const auto stored, gcs.kv_get("", kServerKey, deadline));
  return address_in(stored.value_or(""));
}

Result<std::optional<Address>> server_advertised_through_client(const Address& client_server,
                                                                Deadline deadline) {
  Credentials credentials;
  TRY_ASSIGN(credentials.tls, load_tls_files());
  ray::rpc::KVGetRequest request;
  request.set_key(kServerKey);
  ray::rpc::KVGetResponse reply;
  const auto ask = [&] {
    return RpcChannel(client_server, credentials)
        .call("/ray.rpc.RayletDriver/KVGet", request, reply, deadline);
  };
  Status status = ask();
  if (!status && status.error().kind == ErrorKind::Unauthenticated) {
    TRY_ASSIGN(credentials.token, load_token());
    status = ask();
  }
  if (!status) return status.error();
  return address_in(reply.value());
}

std::optional<std::string> local_autoscaling_config(const Address& gcs) {
  for (const CommandLine& command : running_commands()) {
    const std::string_view path = command.value("--autoscaling-config=");
    const auto address = path.empty() ? std::nullopt : address_in(command.value("--gcs-address="));
    if (!address || address->port != gcs.port ||
        (address->host != gcs.host && !is_loopback(gcs.host)))
      continue;
    return path.starts_with("~/") ? env("HOME").value_or("") + std::string(path.substr(1))
                                  : std::string(path);
  }
  return std::nullopt;
}

}  // namespace rayscope
