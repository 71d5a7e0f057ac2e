#include "agent/events/event_forwarding.h"

#include "base/system.h"
#include "net/http/http_client.h"
#include "net/token.h"
#include "ray/tasks/pushed_tasks.h"

namespace rayscope {
namespace {

constexpr Millis kHealthTime = 4s;
constexpr Millis kDeliveryTime = 30s;

Counter received("task_events_received", "Events that Ray's processes sent to this agent.");
LossCounter lost_for_server("task_events_buffer_full",
                            "Events that found no room while the server was out of reach.");
LossCounter lost_for_export("exported_events_buffer_full",
                            "Events that found no room while Ray's exporter was not running.");

bool ray_exports_events() {
  return env("RAY_DASHBOARD_AGGREGATOR_AGENT_EVENTS_EXPORT_ADDR") ||
         env_flag("RAY_DASHBOARD_AGGREGATOR_AGENT_PUBLISH_EVENTS_TO_GCS") ||
         env_flag("RAY_enable_task_events_to_dashboard_head");
}

// Ray's own code does the export, so that its formats, filters and settings stay exactly Ray's.
Destination ray_exporter(const std::shared_ptr<PythonHost>& host, const std::string& token) {
  const auto post = [host, token](std::string_view events) -> Status {
    TRY_ASSIGN(const LazyHost::Lease lease, host->lease());
    TRY_ASSIGN(
        const HttpResponse response,
        http_fetch(lease.address, {"POST", "/events", bearer_headers(token), std::string(events)},
                   after(kDeliveryTime)));
    if (response.status == 200) return {};
    return fail(ErrorKind::Unavailable, "the Python host answered {}: {}", response.status,
                response.body.substr(0, 500));
  };
  return {[post] { return post(""); }, post};
}

OutboxLimits outbox_limits() {
  OutboxLimits limits;
  const auto size =
      size_setting("RAYSCOPE_SPILL_MAX_SIZE", static_cast<std::int64_t>(limits.disk_bytes));
  if (size) limits.disk_bytes = *size;
  if (!size) log_warning("{}", size.error().message);
  return limits;
}

}  // namespace

EventForwarding::Queue::Queue(const std::filesystem::path& spill_folder, LossCounter& losses,
                              Destination destination, std::string_view job)
    : outbox(spill_folder, losses, outbox_limits()), relay(outbox, std::move(destination), job) {
  spiller.emplace([this]() -> Clock::duration {
    outbox.spill();
    return 1h;  // enqueue() wakes it when there is work
  });
}

EventForwarding::EventForwarding(const AgentOptions& options, const GcsClient& gcs,
                                 AgentHello hello, RpcServer& server,
                                 const std::shared_ptr<PythonHost>& host)
    : server_(gcs), hello_(std::move(hello)) {
  const auto say_hello = [this] {
    hello_.dropped_events = queues_.front().outbox.dropped();
    return server_.hello(hello_, after(kHealthTime));
  };
  const auto push = [this](std::string_view events) {
    return server_.push_tasks(events, after(kDeliveryTime));
  };
  const std::string spill = fmt::format("{}/rayscope/{}", options.session_dir, options.node_id);
  queues_.emplace_back(spill + "/tasks", lost_for_server, Destination{say_hello, push},
                       "send task events to the server");
  if (ray_exports_events()) {
    queues_.emplace_back(spill + "/export", lost_for_export,
                         ray_exporter(host, gcs.credentials().token), "export events");
  }
  server.add_raw(kAddEvents, [this](std::string_view request) -> Result<std::string> {
    TRY(receive(request));
    return std::string();
  });
}

EventForwarding::~EventForwarding() {
  senders_.clear();
  for (Queue& queue : queues_) queue.relay.flush();
  for (Queue& queue : queues_) {
    queue.spiller.reset();
    queue.outbox.spill();  // the spiller may have stopped before it saw its last wake-up
  }
}

void EventForwarding::start() {
  const MutexLock lock(mutex_);
  for (Queue& queue : queues_)
    senders_.emplace_back([&queue] { return queue.relay.step(Clock::now()); });
}

Status EventForwarding::receive(std::string_view request) {
  TRY_ASSIGN(const std::int64_t count, count_events(request));
  received.add(count);
  // A driver's whole backlog may come in one request, which is more than the server takes at once.
  const std::size_t batch_bytes = OutboxLimits().batch_bytes;
  if (request.size() <= batch_bytes) {
    enqueue(request, count);
  } else {
    split_events(request, batch_bytes, std::bind_front(&EventForwarding::enqueue, this));
  }
  return {};
}

void EventForwarding::enqueue(std::string_view bytes, std::int64_t events) {
  for (Queue& queue : queues_) {
    queue.outbox.add(bytes, events);
    if (queue.outbox.needs_spill()) queue.spiller->wake();
  }
  const MutexLock lock(mutex_);
  for (Periodic& sender : senders_) sender.wake();
}

}  // namespace rayscope
