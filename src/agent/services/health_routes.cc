#include "agent/services/health_routes.h"

namespace rayscope {
namespace {

// Kubernetes probes time out after a second or two.
constexpr Millis kGcsWait = 500ms;

// An unreachable GCS counts as a healthy raylet. Otherwise a GCS outage would restart every pod.
Status raylet_health(const Result<bool>& is_alive) {
  if (is_alive) return *is_alive ? Status() : invalid("the GCS does not list this node as alive");
  const ErrorKind kind = is_alive.error().kind;
  if (kind == ErrorKind::Unavailable || kind == ErrorKind::Timeout) return {};
  return is_alive.error();
}

template <typename T>
std::string health_text(const Result<T>& health) {
  return health ? "success" : health.error().message;
}

}  // namespace

std::optional<HttpResponse> answer_health_probe(std::string_view path, const AgentOptions& options,
                                                const GcsClient& gcs) {
  if (path != "/api/healthz" && path != "/api/local_raylet_healthz") return {};
  const Result<bool> is_alive = gcs.node_is_alive(options.node_id, after(kGcsWait));
  const Status raylet = raylet_health(is_alive);
  if (path == "/api/local_raylet_healthz")
    return text_response(raylet ? 200 : 503, health_text(raylet));
  const bool is_healthy = raylet && (is_alive || !options.is_head);
  return text_response(
      is_healthy ? 200 : 503,
      fmt::format("raylet: {}\ngcs: {}", health_text(raylet),
                  options.is_head ? health_text(is_alive) : "success (no local gcs)"));
}

}  // namespace rayscope
