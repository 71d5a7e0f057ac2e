#include "state/health.h"

#include "base/text.h"
#include "base/units.h"

namespace rayscope {
namespace {

// A cluster that lost a node last week is not unhealthy for ever.
constexpr std::int64_t kDeathCountsForMs = 3'600'000;
constexpr double kHeartbeatSeconds = 10;

HealthCheck check_gcs(const GcsClient& gcs, Deadline deadline) {
  HealthCheck check{"gcs", "", gcs.address().to_string(), "OK"};
  if (const auto answer = gcs.session_name(sooner(deadline, 3s)); !answer) {
    check.status = answer.error().kind == ErrorKind::Timeout ? "TIMED_OUT" : "REFUSED";
    check.is_fault = true;
    check.detail = answer.error().message;
  }
  return check;
}

// Ray's client server, for one, writes the time to the GCS every second.
Result<HealthCheck> check_heartbeat(const GcsClient& gcs, std::string_view component,
                                    Deadline deadline) {
  TRY_ASSIGN(const auto stored,
             gcs.kv_get("healthcheck", fmt::format("healthcheck:{}", component), deadline));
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

void judge_dead(HealthCheck& check, const Record& node, const Records& nodes) {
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

Result<std::vector<HealthCheck>> check_health(StateService& state, std::string_view component,
                                              Deadline deadline) {
  const GcsClient* gcs = state.sources().gcs();
  if (gcs == nullptr)
    return invalid(
        "a recording has no health to check. `rayscope doctor --history` says how it ended.");
  std::vector<HealthCheck> checks = {check_gcs(*gcs, deadline)};
  const std::string wanted = to_lower(component);
  if (checks[0].is_fault || wanted == "gcs") return checks;
  if (!wanted.empty() && wanted != "raylet" && wanted != "raylets" && wanted != "nodes") {
    TRY_ASSIGN(checks.emplace_back(), check_heartbeat(*gcs, component, deadline));
    return checks;
  }

  TRY_ASSIGN(const Notes notes, state.sources().refresh(Resource::NodeHealth, deadline));
  TRY_ASSIGN(const Records probes,
             state.stored({&spec_of(Resource::NodeHealth)}, {"node_id", "status", "detail"}));
  TRY_ASSIGN(const Records nodes, state.stored({&spec_of(Resource::Nodes)},
                                               {"node_id", "node_ip", "live", "start_time_ms",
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
      judge_dead(check, node, nodes);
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
