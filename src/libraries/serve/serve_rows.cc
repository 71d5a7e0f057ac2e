#include "libraries/serve/serve_rows.h"

#include <algorithm>

#include "libraries/serve/serve_logs.h"
#include "libraries/serve/traffic.h"

namespace rayscope {
namespace {

// The controller sets a deployment's status in every loop, and an application's every 10 s.
constexpr std::int64_t kDeploymentSilenceMs = 5000;
constexpr std::int64_t kApplicationSilenceMs = 25'000;

using StatusNames = std::array<std::string_view, 7>;
constexpr StatusNames kDeploymentStatuses = {"UNKNOWN",   "DEPLOY_FAILED", "UNHEALTHY", "UPDATING",
                                             "UPSCALING", "DOWNSCALING",   "HEALTHY"};
constexpr StatusNames kApplicationStatuses = {
    "UNKNOWN", "DEPLOY_FAILED", "UNHEALTHY", "NOT_STARTED", "DELETING", "DEPLOYING", "RUNNING"};

struct Deployment {
  SeriesList series;
  std::vector<const LibraryActor*> actors;
  std::set<std::string> callers;
};

// What an application's row needs of each deployment, and a deployment's of each replica.
struct ServeTotals {
  double replicas = 0;
  std::optional<double> target;
  std::optional<double> queued = 0;
  std::int64_t start_ms = 0;
  std::int64_t end_ms = 0;
  std::string error;
  std::string job_id;

  void note_time(std::int64_t time_ms) {
    if (time_ms > 0) start_ms = start_ms == 0 ? time_ms : std::min(start_ms, time_ms);
    end_ms = std::max(end_ms, time_ms);
  }
};

// Older Rays count errors without their class. If the logs show only one, that is it.
std::string only_type_in(const boost::json::object& tracebacks) {
  if (tracebacks.size() == 1) return tracebacks.begin()->key();
  const bool are_passed_on =
      !tracebacks.empty() &&
      std::ranges::all_of(tracebacks, [](const auto& entry) { return is_passed_on(entry.key()); });
  return are_passed_on ? "RayTaskError" : "an exception";
}

class ApplicationRows {
 public:
  ApplicationRows(const std::string& name, const ServeController& controller,
                  const LibraryContext& context, LibraryRows& rows)
      : name_(name), controller_(controller), context_(context), rows_(rows) {}

  void add(const std::vector<RecordedSeries>& series, const std::vector<LibraryActor>& actors) {
    std::map<std::string, Deployment> deployments;
    std::map<std::string_view, std::string> deployment_of_actor;
    for (const LibraryActor& actor : actors) {
      const ReplicaName replica = parse_replica_name(actor.name).value_or(ReplicaName());
      deployments[replica.deployment].actors.push_back(&actor);
      deployment_of_actor[actor.id] = replica.deployment;
    }
    SeriesList own;
    for (const RecordedSeries& one : series) {
      const std::string deployment(one.label("deployment"));
      (deployment.empty() ? own : deployments[deployment].series).push_back(&one);
      const auto caller = deployment_of_actor.find(one.label("actor_id"));
      if (deployment.empty() || caller == deployment_of_actor.end() || caller->second == deployment)
        continue;
      deployments[deployment].callers.insert(name_ + "/" + caller->second);
      if (one.live && one.kind == MetricKind::Gauge) awaited_calls_[caller->first] += one.value;
    }
    // A handle may have been made for a deployment that never existed.
    std::erase_if(deployments, [](const auto& entry) {
      return entry.second.actors.empty() &&
             current(entry.second.series, "ray_serve_deployment_status") == nullptr;
    });
    for (const auto& [name, deployment] : deployments) add_deployment(name, deployment);
    add_application(own, !deployments.empty());
  }

 private:
  const Json& record_of(std::string_view kind, const std::string& id) const {
    return context_.records.get(std::string(kind) + id);
  }

  // Empty if the controller has stopped reporting it, as it does after a deletion.
  std::string_view status_in(const RecordedSeries* series, const StatusNames& names,
                             std::int64_t silence_ms) const {
    if (series == nullptr || !series->live ||
        series->reported_ms < controller_.reported_ms - silence_ms)
      return "";
    return series->value >= 0 && series->value < 7
               ? names.at(static_cast<std::size_t>(series->value))
               : names[0];
  }

  static std::string_view replica_state(const LibraryActor& actor, const Json& record,
                                        const SeriesList& series,
                                        std::string_view deployment_state) {
    if (!actor.is_live())
      return member(record, "start_error").is_string() || member(record, "is_unhealthy") == true
                 ? "FAILED"
                 : "STOPPED";
    if (actor.state != "ALIVE") return "PENDING";
    const std::string_view stage = text_of(member(record, "stage"));
    const std::optional<double> is_healthy =
        current_value(series, "ray_serve_deployment_replica_healthy");
    if (stage == "STOPPING" || (stage.empty() && is_healthy == 0)) return "STOPPING";
    if (stage == "RUNNING" || is_healthy == 1 || current(series, kLatencyMetric) != nullptr)
      return "RUNNING";
    if (!stage.empty()) return "STARTING";
    if (deployment_state == "HEALTHY") return "RUNNING";
    return deployment_state.empty() ? "UNKNOWN" : "STARTING";
  }

  void add_replica(const LibraryActor& actor, const ReplicaName& name, const SeriesList& series,
                   std::string_view deployment_state, ServeTotals& totals) {
    const Json& record = record_of(kReplicaRecord, name.replica);
    const std::string_view state = replica_state(actor, record, series, deployment_state);
    const std::string_view start_error = text_of(member(record, "start_error"));
    const std::string_view error =
        start_error.empty() ? text_of(member(record, "health_error")) : start_error;
    const RecordedSeries* checks = current(series, "ray_serve_health_check_failures_total");
    RowBuilder row(Resource::Replicas);
    row.text("replica_id", name.replica)
        .text("deployment_id", name.deployment_id())
        .text("application", name_)
        .text("state", state)
        .set(
            "failure",
            text_value(error.empty() ? "" : (start_error.empty() ? "HEALTH_CHECK" : "CONSTRUCTOR")))
        .time("requested_ms", integer_of(member(record, "requested_ms")).value_or(0))
        .set("failed_checks", count_value(checks != nullptr ? checks->value : 0))
        .time("failed_check_ms", checks != nullptr ? checks->changed_ms : 0)
        .time("busy_since_ms", actor.is_live() ? busy_since_ms(series) : 0)
        .set("awaited_calls", count_value(awaited_calls_[actor.id]))
        .time("start_time_ms", actor.start_ms)
        .time("end_time_ms", actor.is_live() ? 0 : actor.end_ms)
        .flag("live", actor.is_live());
    set_place(row, &actor);
    set_error(row, error);
    set_traffic(
        row, series,
        only_type_in(members(member(record_of(kReplicaLogRecord, name.replica), "tracebacks"))),
        context_.now_ms);
    if (!actor.is_live()) row.integer("ongoing", 0);
    rows_[Resource::Replicas].push_back(row.take());

    totals.replicas += state == "RUNNING" ? 1 : 0;
    totals.note_time(actor.start_ms);
    totals.note_time(actor.end_ms);
    totals.job_id = actor.job_id;
    if (!error.empty()) totals.error = error;
  }

  void add_deployment(const std::string& name, const Deployment& deployment) {
    const std::string id = name_ + "/" + name;
    const RecordedSeries* status = current(deployment.series, "ray_serve_deployment_status");
    std::string_view state = status_in(status, kDeploymentStatuses, kDeploymentSilenceMs);
    std::map<std::string_view, SeriesList> by_replica;
    for (const RecordedSeries* one : deployment.series)
      by_replica[one->label("replica")].push_back(one);

    RowBuilder row(Resource::Deployments);
    ServeTotals totals;
    boost::json::object tracebacks;
    std::optional<double> limit;
    for (const LibraryActor* actor : deployment.actors) {
      const ReplicaName replica = parse_replica_name(actor->name).value_or(ReplicaName());
      add_replica(*actor, replica, by_replica[replica.replica], state, totals);
      const Json& logged = record_of(kReplicaLogRecord, replica.replica);
      for (const auto& entry : members(member(logged, "tracebacks")))
        tracebacks[entry.key()] = entry.value();
      // A replica logs its limit only when it refuses a request, and the limit may since be higher.
      if (const auto logged_limit = number_of(member(logged, "max_ongoing_requests"));
          actor->is_live() &&
          logged_limit >= current_value(by_replica[replica.replica], kOngoingMetric).value_or(0))
        limit = logged_limit;
    }
    if (state.empty()) {
      // Until the controller reports again, it may just be too new to have a status.
      const bool may_exist = std::ranges::any_of(deployment.actors, &LibraryActor::is_live) ||
                             (controller_.is_alive && totals.end_ms >= controller_.reported_ms);
      state = may_exist ? "UNKNOWN" : "DELETED";
    }
    if (status != nullptr) totals.note_time(status->start_ms);
    if (status != nullptr) totals.note_time(status->reported_ms);

    const bool is_live = state != "DELETED";
    const RecordedSeries* target =
        current(deployment.series, "ray_serve_autoscaling_target_replicas");
    totals.target = target != nullptr
                        ? target->value
                        : number_of(member(record_of(kDeploymentRecord, id), "target"));
    if (!is_live) totals.target = 0;
    const RequestQueue queue =
        is_live ? queue_in(deployment.series, limit.value_or(0) * totals.replicas, context_.now_ms)
                : RequestQueue();
    totals.queued = queue.length;
    JsonWriter callers;
    row.text("deployment_id", id)
        .text("name", name)
        .text("application", name_)
        .set("max_ongoing_requests", count_value(limit))
        .time("queued_since_ms", queue.since_ms)
        .set("queue_growth", real_value(queue.growth))
        .flag("autoscales",
              current(deployment.series, "ray_serve_autoscaling_total_requests") != nullptr)
        .time("scaled_ms", target != nullptr ? target->changed_ms : 0)
        .set("callers", callers.texts(deployment.callers).take())
        .set("tracebacks", to_json(tracebacks));
    set_traffic(row, deployment.series, only_type_in(tracebacks), context_.now_ms);
    rows_[Resource::Deployments].push_back(finish(row, state, totals));

    if (deployment.callers.empty()) {
      std::ranges::copy(deployment.series, std::back_inserter(ingress_series_));
      for (const auto& entry : tracebacks) ingress_tracebacks_[entry.key()] = nullptr;
    }
    add_to_application(totals, state);
  }

  void add_to_application(const ServeTotals& part, std::string_view state) {
    totals_.note_time(part.start_ms);
    totals_.note_time(part.end_ms);
    if (!part.job_id.empty()) totals_.job_id = part.job_id;
    if (state == "DELETED") return;
    totals_.target = part.target && (totals_.target || live_deployments_ == 0)
                         ? std::optional(totals_.target.value_or(0) + *part.target)
                         : std::nullopt;
    ++live_deployments_;
    totals_.replicas += part.replicas;
    totals_.queued = totals_.queued && part.queued ? std::optional(*totals_.queued + *part.queued)
                                                   : std::nullopt;
    if (state == "DEPLOY_FAILED") totals_.error = part.error;
  }

  void add_application(const SeriesList& series, bool has_had_deployments) {
    const RecordedSeries* status = current(series, "ray_serve_application_status");
    if (status == nullptr && !has_had_deployments) return;
    std::string_view state = status_in(status, kApplicationStatuses, kApplicationSilenceMs);
    if (state.empty()) state = "UNKNOWN";
    if (live_deployments_ == 0 && state != "DEPLOY_FAILED" && state != "DEPLOYING" &&
        state != "NOT_STARTED")
      state = "DELETED";
    if (status != nullptr) totals_.note_time(status->start_ms);
    if (status != nullptr) totals_.note_time(status->reported_ms);
    if (state == "DEPLOY_FAILED" && totals_.error.empty())
      totals_.error = text_of(member(record_of(kApplicationRecord, name_), "error"));
    RowBuilder row(Resource::Applications);
    row.text("name", name_)
        .integer("deployments", live_deployments_)
        .set("http_statuses", recent_http_statuses(series, context_.now_ms));
    set_traffic(row, ingress_series_, only_type_in(ingress_tracebacks_), context_.now_ms);
    rows_[Resource::Applications].push_back(finish(row, state, totals_));
  }

  static Row finish(RowBuilder& row, std::string_view state, const ServeTotals& totals) {
    set_error(row, totals.error);
    return row.text("state", state)
        .set("replicas", count_value(totals.replicas))
        .set("target_replicas", count_value(totals.target))
        .set("queued", state != "UNKNOWN" ? count_value(totals.queued) : Value())
        .set("job_id", text_value(totals.job_id))
        .time("start_time_ms", totals.start_ms)
        .time("end_time_ms", state == "DELETED" ? totals.end_ms : 0)
        .flag("live", state != "DELETED")
        .take();
  }

  const std::string& name_;
  const ServeController& controller_;
  const LibraryContext& context_;
  LibraryRows& rows_;
  std::map<std::string_view, double> awaited_calls_;  // by the caller's actor
  ServeTotals totals_;
  std::int64_t live_deployments_ = 0;
  SeriesList ingress_series_;
  boost::json::object ingress_tracebacks_;
};

}  // namespace

void add_application_rows(const std::string& name, const std::vector<RecordedSeries>& series,
                          const std::vector<LibraryActor>& actors,
                          const ServeController& controller, const LibraryContext& context,
                          LibraryRows& rows) {
  ApplicationRows(name, controller, context, rows).add(series, actors);
}

}  // namespace rayscope
