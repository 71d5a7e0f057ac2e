#pragma once

#include "doctor/finding.h"

namespace rayscope {

// A task's owner reports its failure. The death of its worker or actor, or the worker's copy of its
// traceback, may be read this much later.
inline constexpr std::int64_t kCauseDelayMs = 5000;

// The failed attempts that no rule has reported. Each is either harmless or unexplained, so that
// no failure goes unmentioned.
struct UnreportedFailures {
  std::map<std::string_view, std::int64_t> harmless;  // counts, by a phrase such as "cancelled"
  std::vector<const TaskFact*> unexplained;           // these still need a finding
};

// If `job` is not empty, only its harmless failures are counted.
UnreportedFailures classify_unreported_failures(const Snapshot& snapshot,
                                                const std::set<const TaskFact*>& in_findings,
                                                const std::string& job);

}  // namespace rayscope
