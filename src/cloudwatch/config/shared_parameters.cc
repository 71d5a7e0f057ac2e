#include "cloudwatch/config/shared_parameters.h"

#include "base/text.h"

namespace rayscope::cloudwatch {
namespace {

std::string encode(const ConfigSet& set) {
  JsonWriter out;
  out.begin_object();
  if (set.agent) out.key("agent").text(set.agent->bytes);
  if (set.alarms) out.key("alarm").text(set.alarms->bytes);
  return out.end_object().take();
}

Result<ConfigSet> decode(const ClusterFile& cluster, std::string_view copy) {
  TRY_ASSIGN(const Json json, parse_json(copy));
  const auto file = [&](std::string_view kind) -> std::optional<ConfigText> {
    if (!member(json, kind).is_string()) return std::nullopt;
    return ConfigText{parameter_name(kind, cluster.name), std::string(text_of(member(json, kind)))};
  };
  return ConfigSet{.cluster = cluster, .agent = file("agent"), .alarms = file("alarm")};
}

}  // namespace

Result<ConfigSet> SharedParameters::read(const ClusterFile& cluster,
                                         const std::function<Result<ConfigSet>()>& fetch) {
  const std::string copy_key = fmt::format("cloudwatch_config/{}/{}", cluster.region, cluster.name);
  const std::string tried_key = copy_key + "/tried_at";
  bool is_our_turn = is_head_;
  if (!is_our_turn) {
    TRY_ASSIGN(const auto tried, store_.get(tried_key));
    const std::int64_t tried_ms = parse_int(tried.value_or("")).value_or(0);
    is_our_turn = tried_ms < unix_ms() - takeover_time_.count() ||
                  tried_ms > unix_ms() + takeover_time_.count();
  }
  if (is_our_turn) {
    // The attempt is recorded first, so that other nodes do not also call while this one is slow.
    const Status claimed = store_.put(tried_key, std::to_string(unix_ms()));
    if (!claimed && !is_head_) return claimed.error();
    auto set = fetch();
    if (set) share_outage_.note(store_.put(copy_key, encode(*set)));
    return set;
  }
  TRY_ASSIGN(const auto copy, store_.get(copy_key));
  if (copy) return decode(cluster, *copy);
  return Error{ErrorKind::Unavailable,
               "the node that reads it from Parameter Store has not got it yet. See the head's "
               "dashboard_agent.log."};
}

}  // namespace rayscope::cloudwatch
