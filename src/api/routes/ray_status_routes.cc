// Ray's routes that only pass on what is in the GCS's key-value store.

#include <thread>

#include "api/routes/route_lists.h"
#include "base/json.h"
#include "base/text.h"

namespace rayscope {
namespace {

// Matches Ray's conversion, which also changes ids and resource names: "CPU_group_3a1f" gives
// "CPUGroup3A1F".
std::string camel_case(std::string_view name) {
  const std::size_t first = std::min(name.find('_'), name.size());
  std::string converted(name.substr(0, first));
  bool follows_letter = false;
  for (const char c : name.substr(first)) {
    const std::string_view one(&c, 1);
    if (c != '_') converted += follows_letter ? to_lower(one) : to_upper(one);
    follows_letter = to_lower(one) != to_upper(one);
  }
  return converted;
}

// Ray leaves lists inside lists as they are.
Json with_camel_keys(const Json& value, bool is_in_list = false) {
  if (value.is_array() && !is_in_list) {
    boost::json::array converted;
    for (const Json& element : elements(value)) converted.push_back(with_camel_keys(element, true));
    return converted;
  }
  if (!value.is_object()) return value;
  boost::json::object converted;
  for (const auto& entry : members(value))
    converted[camel_case(entry.key())] = with_camel_keys(entry.value());
  return converted;
}

HttpResponse envelope(const Json& data) {
  return {.body = to_json({{"result", true}, {"msg", ""}, {"data", with_camel_keys(data)}})};
}

Result<HttpResponse> cluster_status(const Call& call) {
  TRY_ASSIGN(const AutoscalerReport report, call.state.autoscaler_report(call.deadline));
  return envelope({{"autoscaling_status", report.text},
                   {"autoscaling_error", report.error},
                   {"cluster_status", report.status}});
}

Result<HttpResponse> cluster_metadata(const Call& call) {
  TRY_ASSIGN(const Json metadata, call.state.cluster_metadata(call.deadline));
  return envelope(members(metadata));
}

Result<HttpResponse> delay(const Call& call) {
  const auto seconds = parse_int(call.id);
  if (!seconds || *seconds < 0 || *seconds > 60) return invalid("the delay takes 0 to 60 seconds.");
  std::this_thread::sleep_for(std::chrono::seconds(*seconds));
  return envelope({{"result", boost::json::object()}});
}

}  // namespace

void add_ray_status_routes(std::vector<Route>& routes) {
  routes.push_back({"/api/cluster_status", "The autoscaler's report.", cluster_status});
  routes.push_back({"/api/v0/cluster_metadata", "Ray's versions.", cluster_metadata});
  routes.push_back({"/api/v0/delay/{id}", "Ray's aid for testing clients.", delay});
}

}  // namespace rayscope
