#pragma once

#include "archive/runs/run_filter.h"

namespace rayscope {

struct PruningRule {
  std::optional<std::int64_t> seen_before_ms;
  std::optional<std::int64_t> max_bytes;  // for all runs, whether or not they match
  RunFilter filter;                       // only those that match are deleted
};

struct PruningPlan {
  std::vector<const ListedRun*> to_delete;  // these point into the list, the oldest first
  std::vector<std::string> spared;          // a sentence for each that the rule would delete
  std::int64_t bytes_left = 0;
};

PruningPlan plan_pruning(const RunList& list, const PruningRule& rule, std::int64_t now_ms);

// Fails, with the reason, for a run that may still be written and for a file that is the user's
// own.
Status check_may_delete(const ListedRun& run, std::int64_t now_ms);

}  // namespace rayscope
