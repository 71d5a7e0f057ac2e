#pragma once

#include "doctor/finding.h"

// Each rule is a pure function, in a file of its own under rules/.

namespace rayscope {

// Shorter waits are a scheduler's everyday.
inline constexpr std::int64_t kStuckAfterMs = 5000;

Findings infeasible_request(const Snapshot& snapshot);
Findings resources_held(const Snapshot& snapshot);
Findings deadlock(const Snapshot& snapshot);
Findings actor_crash_loop(const Snapshot& snapshot);
Findings actor_init_failed(const Snapshot& snapshot);
Findings worker_crashed(const Snapshot& snapshot);
Findings out_of_memory(const Snapshot& snapshot);
Findings object_store_pressure(const Snapshot& snapshot);
Findings runtime_env_failed(const Snapshot& snapshot);
Findings repeated_exception(const Snapshot& snapshot);
Findings straggler(const Snapshot& snapshot);
Findings node_dead(const Snapshot& snapshot);
Findings node_unresponsive(const Snapshot& snapshot);
Findings job_failed(const Snapshot& snapshot);
Findings disk_pressure(const Snapshot& snapshot);
Findings metrics_missing(const Snapshot& snapshot);

struct Rule {
  std::string_view code;
  Findings (*check)(const Snapshot&);
  std::vector<Resource> needs;
};

// Causes before what they may lead to.
const std::vector<Rule>& all_rules();

struct Diagnosis {
  Findings findings;  // worst first
  std::vector<std::pair<std::string_view, std::string>>
      unchecked;  // a rule's code, and what it lacked
};

// `job` keeps that job's findings, and those about the whole cluster.
Diagnosis diagnose(const Snapshot& snapshot, const std::set<std::string>& ignored = {},
                   const std::string& job = "");

Status check_codes(const std::set<std::string>& codes);

}  // namespace rayscope
