#pragma once

#include <list>

#include "agent/agent_options.h"
#include "agent/events/relay.h"
#include "agent/services/python_host.h"
#include "base/periodic.h"
#include "ray/agent/native_calls.h"

namespace rayscope {

// Takes Ray's events and passes them on: to the server, and to Ray's own exports if any is set.
class EventForwarding {
 public:
  // Adds its method to `server`, which has not started yet. Calls nobody before start().
  EventForwarding(const AgentOptions& options, const GcsClient& gcs, AgentHello hello,
                  RpcServer& server, const std::shared_ptr<PythonHost>& host);
  // Sends what is left.
  ~EventForwarding();

  void start();

 private:
  struct Lane {
    Lane(const std::filesystem::path& spill_folder, LossCounter& losses, Destination destination,
         std::string_view job);

    Outbox outbox;
    Relay relay;
    std::optional<Periodic> thread;
  };

  Status take(std::string_view request);

  PushClient server_;
  AgentHello hello_;
  std::mutex mutex_;  // guards the lanes' threads
  std::list<Lane> lanes_;
};

}  // namespace rayscope
