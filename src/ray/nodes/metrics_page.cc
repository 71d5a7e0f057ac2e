#include "ray/nodes/metrics_page.h"

#include "base/text.h"
#include "net/http/http_client.h"
#include "net/token.h"

namespace rayscope {
namespace {

constexpr std::size_t kLongestLine = 1U << 20U;

}  // namespace

Status read_metrics_page(const NodeInfo& node, const Credentials& credentials, Deadline deadline,
                         const std::function<void(std::string_view line)>& take) {
  if (node.metrics_export_port <= 0) {
    return Error{ErrorKind::Unsupported,
                 "it has no metrics port: metrics are off, or ray[default] is not installed"};
  }
  const auto on_head = [](const HttpResponse& head) -> Status {
    if (head.status == 200) return {};
    return fail(ErrorKind::Unavailable, "status {}", head.status);
  };
  std::string pending;
  const auto on_body = [&](std::string_view data) -> Status {
    pending += data;
    const std::size_t whole = pending.rfind('\n') + 1;
    for (const std::string_view line : split(std::string_view(pending).substr(0, whole), '\n'))
      take(line);
    pending.erase(0, pending.size() - whole > kLongestLine ? pending.size() : whole);
    return {};
  };
  const Address address{node.ip, node.metrics_export_port};
  const Status status =
      http_stream(address, {.target = "/metrics", .headers = bearer_headers(credentials.token)},
                  {on_head, on_body, [=] { return deadline; }});
  if (status) return {};
  return fail(ErrorKind::Unavailable, "its metrics port {} does not answer ({})",
              address.to_string(), status.error().message);
}

}  // namespace rayscope
