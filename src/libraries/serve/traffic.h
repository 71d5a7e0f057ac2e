#pragma once

#include "libraries/library_rows.h"

namespace rayscope {

// Sets the columns about requests, which applications, deployments and replicas share, from the
// series of the replicas in question. `unlabelled_type` names the errors that have no label of
// their class, which older Rays do not give.
void set_traffic(RowBuilder& row, const SeriesList& series, std::string_view unlabelled_type,
                 std::int64_t now_ms);

// As JSON, how many requests the proxies have lately answered with each status.
std::string recent_http_statuses(const SeriesList& series, std::int64_t now_ms);

// The requests that wait for a deployment, which each of its callers counts for itself.
struct RequestQueue {
  std::optional<double> length = 0;  // nothing if the callers' counts are seen to be wrong
  std::int64_t since_ms = 0;
  double growth = 0;  // requests a second; 0 unless it keeps growing
};
// `slots` is how many requests the replicas may have at once, or 0 if that is not known.
RequestQueue queue_in(const SeriesList& series, double slots, std::int64_t now_ms);

// Since when a replica has not been seen without a request; 0 if it has none.
std::int64_t busy_since_ms(const SeriesList& series);

inline constexpr std::string_view kOngoingMetric = "ray_serve_replica_processing_queries";
inline constexpr std::string_view kLatencyMetric = "ray_serve_deployment_processing_latency_ms";

}  // namespace rayscope
