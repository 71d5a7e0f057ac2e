#pragma once

#include "doctor/finding.h"

namespace rayscope {

// Every failed attempt is in a finding, or has a reason why it needs none.
struct Accounts {
  std::map<std::string_view, std::int64_t> harmless;  // attempts, by words that follow a count
  std::vector<const TaskFact*> unexplained;           // these need a finding yet
};

// An empty `job` counts the harmless of all jobs.
Accounts account_for_failures(const Snapshot& snapshot,
                              const std::set<const TaskFact*>& in_findings, const std::string& job);

}  // namespace rayscope
