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
Destination rays_exporter(const std::shared_ptr<PythonHost>& host, const std::string& token) {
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

EventForwarding::Lane::Lane(const std::filesystem::path& spill_folder, LossCounter& losses,
                            Destination destination, std::string_view job)
    : outbox(spill_folder, losses, outbox_limits()), relay(outbox, std::move(destination), job) {}

EventForwarding::EventForwarding(const AgentOptions& options, const GcsClient& gcs,
                                 AgentHello hello, RpcServer& server,
                                 const std::shared_ptr<PythonHost>& host)
    : server_(gcs), hello_(std::move(hello)) {
  const auto say_hello = [this] {
    hello_.dropped_events = lanes_.front().outbox.dropped();
    return server_.hello(hello_, after(kHealthTime));
  };
  const auto push = [this](std::string_view events) {
    return server_.push_tasks(events, after(kDeliveryTime));
  };
  const std::string spill = fmt::format("{}/rayscope/{}", options.session_dir, options.node_id);
  lanes_.emplace_back(spill + "/tasks", lost_for_server, Destination{say_hello, push},
                      "send task events to the server");
  if (ray_exports_events()) {
    lanes_.emplace_back(spill + "/export", lost_for_export,
                        rays_exporter(host, gcs.credentials().token), "export events");
  }
  server.add_raw(kAddEvents, [this](std::string_view request) -> Result<std::string> {
    TRY(take(request));
    return std::string();
  });
}

EventForwarding::~EventForwarding() {
  for (Lane& lane : lanes_) {
    lane.thread.reset();
    lane.relay.flush();
  }
}

void EventForwarding::start() {
  const std::scoped_lock lock(mutex_);
  for (Lane& lane : lanes_) lane.thread.emplace([&lane] { return lane.relay.step(Clock::now()); });
}

Status EventForwarding::take(std::string_view request) {
  TRY_ASSIGN(const std::int64_t count, count_events(request));
  received.add(count);
  const std::scoped_lock lock(mutex_);
  const auto add = [this](std::string_view piece, std::int64_t events) {
    for (Lane& lane : lanes_) {
      lane.outbox.add(piece, events);
      if (lane.thread) lane.thread->wake();
    }
  };
  // A driver's whole backlog may come in one request, which is more than the server takes at once.
  const std::size_t batch_bytes = OutboxLimits().batch_bytes;
  request.size() <= batch_bytes ? add(request, count) : split_events(request, batch_bytes, add);
  return {};
}

}  // namespace rayscope
