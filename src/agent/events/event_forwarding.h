#pragma once

#include <list>

#include "agent/agent_options.h"
#include "agent/events/relay.h"
#include "agent/services/python_host.h"
#include "base/periodic.h"
#include "ray/agent/native_calls.h"

namespace rayscope {

// Receives Ray's task events and forwards them to the server, and to Ray's own event exporter if
// one is configured.
class EventForwarding {
 public:
  // Registers AddEvents on `server`, which must not have started. Nothing is sent before start().
  EventForwarding(const AgentOptions& options, const GcsClient& gcs, AgentHello hello,
                  RpcServer& server, const std::shared_ptr<PythonHost>& host);
  // Tries to send the remaining events. `server` must have stopped.
  ~EventForwarding();

  void start();

 private:
  // The queue for one destination. Each has its own, so that one outage does not delay the other.
  struct Queue {
    Queue(const std::filesystem::path& spill_folder, LossCounter& losses, Destination destination,
          std::string_view job);

    Outbox outbox;
    Relay relay;
    std::optional<Periodic> spiller;
  };

  Status receive(std::string_view request);
  void enqueue(std::string_view bytes, std::int64_t events);

  PushClient server_;
  AgentHello hello_;
  std::list<Queue> queues_;  // the server's comes first
  Mutex mutex_;
  std::list<Periodic> senders_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rayscope
