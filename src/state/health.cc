#include "state/health.h"

#include "base/text.h"
#include "base/units.h"
#include "state/state_service.h"

namespace rayscope {
namespace {

// How long a dead node makes the cluster count as unhealthy.
constexpr std::int64_t kDeathCountsForMs = 3'600'000;
constexpr double kHeartbeatSeconds = 10;

// Some components, such as Ray's client server, write the time to the GCS every second.
Result<HealthCheck> check_heartbeat(const Sources& sources, std::string_view component,
                                    Deadline deadline) {
  TRY_ASSIGN(const auto stored,
             sources.gcs_value("healthcheck", fmt::format("healthcheck:{}", component), deadline));
  const auto beat = parse_json(stored.value_or(""));
  if (!beat)
    return HealthCheck{
        std::string(component),
        "",
        "",
        "FAILED",
        true,
        "nothing has reported under this name. Others are gcs, raylet and ray_client_server"};
  const double age =
      static_cast<double>(unix_ms()) / 1000 - number_of(member(*beat, "time")).value_or(0);
  if (age < kHeartbeatSeconds) return HealthCheck{std::string(component), "", "", "OK"};
  return HealthCheck{std::string(component),
                     "",
                     "",
                     "STALE",
                     true,
                     fmt::format("it last reported {} ago", format_duration(age * 1000))};
}

void describe_dead_node(HealthCheck& check, const Record& node, const Records& nodes) {
  const auto took_its_place = [&](const Record& other) {
    return other.flag("live") && other.text("node_ip") == node.text("node_ip") &&
           other.integer("start_time_ms") > node.integer("end_time_ms");
  };
  check.status = was_drained(node.text("death_reason"))
                     ? "DRAINED"
                     : (std::ranges::any_of(nodes, took_its_place) ? "REPLACED" : "DEAD");
  check.is_fault = check.status == "DEAD";
  check.detail = fmt::format(
      "{} ago. {}", format_duration(static_cast<double>(unix_ms() - node.integer("end_time_ms"))),
      node.text("state_message"));
}

}  // namespace

bool was_drained(std::string_view death_reason) {
  return death_reason == "EXPECTED_TERMINATION" || death_reason.starts_with("AUTOSCALER_DRAIN");
}

Result<std::vector<HealthCheck>> StateService::health(std::string_view component,
                                                      Deadline deadline) {
  std::vector<HealthCheck> checks;
  TRY_ASSIGN(checks.emplace_back(), sources_.check_gcs(deadline));
  const std::string wanted = to_lower(component);
  if (checks[0].is_fault || wanted == "gcs") return checks;
  if (!wanted.empty() && wanted != "raylet" && wanted != "raylets" && wanted != "nodes") {
    TRY_ASSIGN(checks.emplace_back(), check_heartbeat(sources_, component, deadline));
    return checks;
  }

  TRY_ASSIGN(const Notes notes, refresh(Resource::NodeHealth, deadline));
  TRY_ASSIGN(const Records probes,
             stored({&spec_of(Resource::NodeHealth)}, {"node_id", "status", "detail"}));
  TRY_ASSIGN(const Records nodes,
             stored({&spec_of(Resource::Nodes)}, {"node_id", "node_ip", "live", "start_time_ms",
                                                  "end_time_ms", "death_reason", "state_message"}));
  std::map<std::string, const Record*> probe_of;
  for (const Record& probe : probes) probe_of[probe.text("node_id")] = &probe;
  for (const std::string& silent : notes.silent_nodes) probe_of.erase(silent);
  for (const Record& node : nodes) {
    HealthCheck check{"raylet",
                      node.text("node_id"),
                      node.text("node_ip"),
                      "TIMED_OUT",
                      true,
                      "its raylet did not answer in time"};
    if (!node.flag("live")) {
      if (node.integer("end_time_ms") < unix_ms() - kDeathCountsForMs) continue;
      describe_dead_node(check, node, nodes);
    } else if (const Record* probe = probe_of[check.node_id]) {
      check.status = probe->text("status");
      check.is_fault = check.status != "OK";
      check.detail = probe->text("detail");
    }
    checks.push_back(std::move(check));
  }
  return checks;
}

}  // namespace rayscope
