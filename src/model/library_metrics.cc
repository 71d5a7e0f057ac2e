#include "model/library_metrics.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

namespace rayscope {

bool is_recorded_metric(std::string_view family, std::string_view component) {
  // Users' metrics come from workers too, and differ from Ray Core's only by name.
  static const std::set<std::string_view> kOfCore = {"ray_actors",
                                                     "ray_tasks",
                                                     "ray_object_store_memory",
                                                     "ray_owned_objects",
                                                     "ray_owned_objects_size",
                                                     "ray_total_lineage_bytes"};
  constexpr std::array<std::string_view, 7> kCorePrefixes = {"ray_scheduler_placement_time_ms",
                                                             "ray_grpc_client_req_",
                                                             "ray_grpc_server_req_",
                                                             "ray_io_context_",
                                                             "ray_operation_run_time_ms",
                                                             "ray_operation_queue_time_ms",
                                                             "ray_operation_active_count"};
  return component == "core_worker" && !kOfCore.contains(family) &&
         std::ranges::none_of(kCorePrefixes,
                              [&](auto prefix) { return family.starts_with(prefix); });
}

std::optional<Library> library_of_metric(std::string_view family) {
  if (family.starts_with("ray_data_")) return Library::Data;
  if (family.starts_with("ray_serve_")) return Library::Serve;
  if (family.starts_with("ray_train_")) return Library::Train;
  return std::nullopt;
}

bool is_fact_metric(std::string_view family) {
  static const std::set<std::string_view> kFacts = {"ray_data_dataset_state",
                                                    "ray_data_operator_state",
                                                    "ray_data_output_rows",
                                                    "ray_data_block_outputs_taken",
                                                    "ray_data_num_row_inputs_received",
                                                    "ray_data_operator_estimated_total_blocks",
                                                    "ray_data_operator_estimated_total_rows",
                                                    "ray_data_operator_queued_blocks",
                                                    "ray_data_num_external_outqueue_blocks",
                                                    "ray_data_num_tasks_running",
                                                    "ray_data_num_tasks_finished",
                                                    "ray_data_num_tasks_failed",
                                                    "ray_data_num_task_outputs_generated",
                                                    "ray_data_block_generation_time",
                                                    "ray_data_num_alive_actors",
                                                    "ray_data_num_pending_actors",
                                                    "ray_data_num_idle_actors",
                                                    "ray_data_spilled_bytes",
                                                    "ray_data_iter_user_seconds",
                                                    "ray_serve_application_status",
                                                    "ray_serve_deployment_status",
                                                    "ray_serve_controller_num_control_loops",
                                                    "ray_serve_autoscaling_target_replicas",
                                                    "ray_serve_autoscaling_total_requests",
                                                    "ray_serve_deployment_replica_healthy",
                                                    "ray_serve_health_check_failures_total",
                                                    "ray_serve_deployment_queued_queries",
                                                    "ray_serve_num_ongoing_requests_at_replicas",
                                                    "ray_serve_request_router_fulfillment_time_ms",
                                                    "ray_serve_replica_processing_queries",
                                                    "ray_serve_deployment_processing_latency_ms",
                                                    "ray_serve_deployment_error_counter_total",
                                                    "ray_serve_num_http_requests_total",
                                                    "ray_train_report_total_blocked_time_s"};
  return kFacts.contains(family);
}

std::string_view subject_label_of(Library library) {
  if (library == Library::Data) return "dataset";
  return library == Library::Serve ? "application" : "ray_train_run_name";
}

bool is_heartbeat_metric(std::string_view family) {
  return family == "ray_data_dataset_state" || family == "ray_serve_deployment_status" ||
         family == "ray_serve_application_status";
}

double MetricSample::share_in(std::int64_t from_ms, std::int64_t to_ms) const {
  if (span_ms <= 0) return time_ms > from_ms && time_ms <= to_ms ? 1 : 0;
  const std::int64_t overlap = std::min(time_ms, to_ms) - std::max(time_ms - span_ms, from_ms);
  return static_cast<double>(std::max<std::int64_t>(0, overlap)) / static_cast<double>(span_ms);
}

void Distribution::add(std::span<const double> bounds, std::span<const double> counts,
                       double share) {
  if (counts.size() != bounds.size() + 1) return;
  for (std::size_t i = 0; i < bounds.size(); ++i) counts_[bounds[i]] += counts[i] * share;
  counts_[std::numeric_limits<double>::infinity()] += counts.back() * share;
}

double Distribution::count() const {
  double total = 0;
  for (const auto& [bound, count] : counts_) total += count;
  return total;
}

std::optional<double> Distribution::percentile(double percent) const {
  double left = count() * percent / 100;
  if (!(left > 0)) return std::nullopt;
  double lower = std::min(0.0, counts_.begin()->first);
  for (const auto& [upper, count] : counts_) {
    if (std::isinf(upper)) break;
    if (count >= left) return lower + (upper - lower) * left / count;
    left -= count;
    lower = upper;
  }
  return lower;
}

}  // namespace rayscope
