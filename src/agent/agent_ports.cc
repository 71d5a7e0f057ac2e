#include "agent/agent_ports.h"

#include <fcntl.h>

#include <cstdio>

#include "base/log.h"
#include "base/system.h"
#include "base/text.h"

namespace rayscope {
namespace {

// Returns 0 if the file is missing or holds no number.
int read_port(const std::string& path) {
  const auto text = read_file(path);
  return text ? static_cast<int>(parse_int(trim(*text)).value_or(0)) : 0;
}

}  // namespace

AgentPort::AgentPort(const AgentOptions& options, std::string_view name, int configured)
    : name_(name),
      path_(fmt::format("{}/{}_{}", options.session_dir, name, options.node_id)),
      configured_(configured),
      announced_(read_port(path_)),
      previous_(std::max(announced_, 0)) {}

Status AgentPort::open(const std::function<Result<int>(int port)>& listen) {
  std::vector<int> candidates;
  if (previous_ > 0) candidates.push_back(previous_);
  if (configured_ > 0 && configured_ != previous_) candidates.push_back(configured_);
  for (const int port : candidates) {
    const auto bound = listen(port);
    if (bound) {
      number_ = *bound;
      return {};
    }
    log_warning("{}: {}; trying another port", name_, bound.error().message);
  }
  TRY_ASSIGN(number_, listen(0));
  return {};
}

std::vector<Listener> AgentPort::open_listeners(const std::vector<std::string>& hosts) {
  std::vector<Listener> listeners;
  const Status opened = open([&](int port) -> Result<int> {
    TRY_ASSIGN(listeners, listen_on_all(hosts, port));
    return listeners.front().address().port;
  });
  if (!opened) log_error("{} stays closed: {}", name_, opened.error().message);
  return listeners;
}

Status AgentPort::announce() {
  if (announced_ == number_) return {};
  // The raylet reads the file as soon as it appears, so it is written under another name first.
  const std::string draft = path_ + ".draft";
  const std::string text = std::to_string(number_);
  const FileDescriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
  if (!file || ::write(file.get(), text.data(), text.size()) != std::ssize(text) ||
      std::rename(draft.c_str(), path_.c_str()) != 0) {
    return fail(ErrorKind::Unavailable, "{}: {}", path_, errno_text());
  }
  announced_ = number_;
  return {};
}

Result<std::vector<Listener>> listen_on_all(const std::vector<std::string>& hosts, int port) {
  std::vector<Listener> listeners;
  for (const std::string& host : hosts) {
    TRY_ASSIGN(Listener listener, Listener::bind({host, port}));
    port = listener.address().port;
    listeners.push_back(std::move(listener));
  }
  return listeners;
}

ListenHosts listen_hosts_for(const std::string& node_ip) {
  const bool is_v6 = node_ip.find(':') != std::string::npos;
  const std::string everywhere = is_v6 ? "::" : "0.0.0.0";
  const auto is_local = [](const std::string& host) {
    return Listener::bind({host, 0}).has_value();
  };
  // Ray's processes and Kubernetes probes connect through loopback.
  std::vector<std::string> hosts = {"127.0.0.1"};
  if (is_v6 && node_ip != "::1" && is_local("::1")) hosts.emplace_back("::1");
  // Behind NAT, no local interface has the node's address, so gRPC and metrics listen on all of
  // them. HTTP can start jobs, so it stays on loopback.
  if (!is_local(node_ip)) return {{everywhere}, hosts, {everywhere}};
  std::vector<std::string> with_node = hosts;
  with_node.push_back(node_ip);
  // This fails if the node's address is just another name for a loopback address in the list.
  if (listen_on_all(with_node, 0)) hosts = with_node;
  return {hosts, hosts, is_loopback(node_ip) ? hosts : std::vector{everywhere}};
}

}  // namespace rayscope
