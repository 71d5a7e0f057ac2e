#pragma once

#include "model/log.h"
#include "model/node_usage.h"
#include "ray/gcs/gcs_client.h"
#include "ray/rpc/rpc_server.h"

// Both ends of the calls in proto/rayscope/native.proto.

namespace rayscope {

struct PushHandlers {
  std::function<Status(const AgentHello&)> hello;
  // Returns once the events are stored.
  std::function<Status(std::string_view events)> tasks;
  std::function<Result<LogReceipt>(const std::string& log_folder, const std::vector<LogChunk>&)>
      logs;
};

void serve_pushes(RpcServer& server, const PushHandlers& handlers);
// Stores the address to which agents should push in the GCS.
Status advertise_intake(const GcsClient& gcs, const Address& address, Deadline deadline);

// An agent's connection to the server, for pushing task events and logs. Not thread-safe.
class PushClient {
 public:
  explicit PushClient(const GcsClient& gcs) : gcs_(gcs) {}

  // Connects if necessary, finding the server through the GCS. Any failed call disconnects, unless
  // the server only said that it was overloaded.
  Status hello(const AgentHello& hello, Deadline deadline);
  // These two fail unless hello() has connected.
  Status push_tasks(std::string_view events, Deadline deadline);
  Result<LogReceipt> push_logs(const std::string& log_folder, const std::vector<LogChunk>& chunks,
                               Deadline deadline);

  bool is_connected() const { return channel_ != nullptr; }

 private:
  Result<std::string> call(const char* method, std::string_view request, Deadline deadline);

  const GcsClient& gcs_;
  std::optional<Address> address_;
  std::unique_ptr<RpcChannel> channel_;
};

void serve_log_search(RpcServer& server,
                      std::function<Result<LogMatches>(const LogSearch&, Deadline)> search);
void serve_vitals(RpcServer& server, std::function<Vitals()> read);

// Ray's own agent fails these with Unsupported.
Result<LogMatches> search_on_agent(const RpcChannel& agent, const LogSearch& search,
                                   Deadline deadline);
Result<Vitals> vitals_from_agent(const RpcChannel& agent, Deadline deadline);

}  // namespace rayscope
