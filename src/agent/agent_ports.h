#pragma once

#include <functional>
#include <string>
#include <vector>

#include "agent/agent_options.h"
#include "net/socket.h"

namespace rayscope {

// One of the agent's three ports, and the file from which the raylet learns it.
class AgentPort {
 public:
  static constexpr int kOff = -1;

  // `name` is Ray's name for the file; `configured` is the flag's value.
  AgentPort(const AgentOptions& options, std::string_view name, int configured);

  // Calls `listen` with ports until one works. First comes the port of this node's previous
  // agent, which Ray's processes still use, then the configured one, then 0 for any.
  Status open(const std::function<Result<int>(int port)>& listen);
  // Like open(), with a TCP listener on each of `hosts`. Returns no listeners if no port works.
  std::vector<Listener> open_listeners(const std::vector<std::string>& hosts);

  // Writes the port file, unless it already holds this port.
  Status announce();

  int number() const { return number_; }
  // The port that other processes expect, or 0. It differs from number() if that port was taken.
  int expected() const { return configured_ > 0 ? configured_ : previous_; }

 private:
  std::string name_;
  std::string path_;
  int configured_;
  int announced_;
  int previous_;
  int number_ = kOff;
};

// Listens on the same port of every host. Port 0 picks a free one.
Result<std::vector<Listener>> listen_on_all(const std::vector<std::string>& hosts, int port);

// Where each of the agent's services listens.
struct ListenHosts {
  std::vector<std::string> rpc;
  std::vector<std::string> http;
  std::vector<std::string> metrics;
};

ListenHosts listen_hosts_for(const std::string& node_ip);

}  // namespace rayscope
