#pragma once

#include <functional>

#include "base/outage_log.h"
#include "cloudwatch/config/parameters.h"

namespace rayscope::cloudwatch {

// Keys and values that all nodes of the Ray cluster see.
struct ClusterStore {
  std::function<Result<std::optional<std::string>>(const std::string& key)> get;
  std::function<Status(const std::string& key, const std::string& value)> put;
};

// Parameter Store allows an account only 40 calls a second, so one node reads the config for the
// whole cluster. That is normally the head, which leaves a copy for the workers. A worker takes
// over if no node has tried within `takeover_time`.
class SharedParameters {
 public:
  SharedParameters(ClusterStore store, bool is_head, Millis takeover_time)
      : store_(std::move(store)), is_head_(is_head), takeover_time_(takeover_time) {}

  // Only the name and the region of `cluster` are used.
  Result<ConfigSet> read(const ClusterFile& cluster,
                         const std::function<Result<ConfigSet>()>& fetch);

 private:
  ClusterStore store_;
  bool is_head_;
  Millis takeover_time_;
  OutageLog share_outage_{"share the CloudWatch config with the other nodes"};
};

}  // namespace rayscope::cloudwatch
