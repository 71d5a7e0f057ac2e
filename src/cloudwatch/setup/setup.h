#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/result.h"

// What the `rayscope cloudwatch` commands do. `path` is that of a cluster YAML.
namespace rayscope::cloudwatch {

struct Item {
  std::string kind;
  std::string name;
  std::string state;  // such as "outdated" for a status, or "create" for an action
  std::vector<std::string> details;
};

// Each item is reported as soon as it is done, so a later failure does not hide it.
struct Progress {
  std::function<void(const Item&)> item;
  std::function<void(const std::string&)> warning;
  bool dry_run = false;
};

// Does not overwrite files that exist.
Status write_starter_files(const std::string& folder, const Progress& progress);

// Checks all files before the first call.
Status apply(const std::string& path, const Progress& progress);
Status show_status(const std::string& path, const Progress& progress);
Status destroy(const std::string& path, bool with_logs, const Progress& progress);
// Where each service is called, and for which region the call is signed. Makes no call.
Status show_endpoints(const std::string& path, const Progress& progress);

// The smallest IAM policy that the agents and `apply` need, as JSON.
Result<std::string> least_policy(const std::string& path);
Status set_up_role(const std::string& path, const Progress& progress);

}  // namespace rayscope::cloudwatch
