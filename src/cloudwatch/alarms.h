#pragma once

#include <map>
#include <set>

#include "cloudwatch/aws/client.h"

namespace rayscope::cloudwatch {

// The alarms that rayscope has made for `cluster`, which it knows by a mark in their description.
Result<JsonArray> list_alarms(const Aws& aws, const std::string& cluster);
Status delete_alarms(const Aws& aws, const std::vector<std::string>& names);

// Keeps one alarm for each template and live node, and no others. Only the head does it, so a node
// that dies needs no say in it, and one writer keeps to AWS's rate.
class AlarmKeeper {
 public:
  // Returns whether more is to do.
  Result<bool> keep(const Aws& aws, const std::string& cluster, const std::vector<Json>& templates,
                    const std::set<std::string>& instances);
  Status remove_all(const Aws& aws);

 private:
  std::map<std::string, std::string> descriptions_;  // of those that exist, by name
  std::string cluster_;
  Deadline next_listing_;
};

}  // namespace rayscope::cloudwatch
