#pragma once

#include <map>
#include <string>

namespace rayscope {

// The autoscaler's count of nodes in each state, by node type.
struct NodeCounts {
  using Counts = std::map<std::string, double>;

  Counts active;
  Counts idle;
  Counts pending;
  Counts failed;
};

}  // namespace rayscope
