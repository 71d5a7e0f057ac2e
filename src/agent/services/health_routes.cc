#include "agent/services/health_routes.h"

namespace rayscope {
namespace {

// Probes give up after a second or two.
constexpr Millis kGcsWait = 500ms;

// A GCS that is away says nothing about the raylet, and must not get every worker pod restarted.
Status raylet_health(const Result<bool>& is_alive) {
  if (is_alive) return *is_alive ? Status() : invalid("the GCS does not list this node as alive");
  const ErrorKind kind = is_alive.error().kind;
  if (kind == ErrorKind::Unavailable || kind == ErrorKind::Timeout) return {};
  return is_alive.error();
}

template <typename T>
std::string verdict(const Result<T>& health) {
  return health ? "success" : health.error().message;
}

}  // namespace

std::optional<HttpResponse> answer_health_probe(std::string_view path, const AgentOptions& options,
                                                const GcsClient& gcs) {
  if (path != "/api/healthz" && path != "/api/local_raylet_healthz") return {};
  const Result<bool> is_alive = gcs.node_is_alive(options.node_id, after(kGcsWait));
  const Status raylet = raylet_health(is_alive);
  if (path == "/api/local_raylet_healthz")
    return text_response(raylet ? 200 : 503, verdict(raylet));
  const bool is_well = raylet && (is_alive || !options.is_head);
  return text_response(is_well ? 200 : 503,
                       fmt::format("raylet: {}\ngcs: {}", verdict(raylet),
                                   options.is_head ? verdict(is_alive) : "success (no local gcs)"));
}

}  // namespace rayscope
