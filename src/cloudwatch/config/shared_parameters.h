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

// Lets a cluster of any size read its config with the calls of one node, as Parameter Store takes
// 40 a second from a whole account. The head reads it and leaves a copy for the workers. A worker
// does so in its place if no node has tried within `patience`.
class SharedParameters {
 public:
  SharedParameters(ClusterStore store, bool is_head, Millis patience)
      : store_(std::move(store)), is_head_(is_head), patience_(patience) {}

  // `cluster` has the name and the region.
  Result<ConfigSet> read(const ClusterFile& cluster,
                         const std::function<Result<ConfigSet>()>& fetch);

 private:
  ClusterStore store_;
  bool is_head_;
  Millis patience_;
  OutageLog share_outage_{"share the CloudWatch config with the other nodes"};
};

}  // namespace rayscope::cloudwatch
