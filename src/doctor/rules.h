#pragma once

#include "doctor/finding.h"

// Each rule is a pure function, in a file of its own under rules/.

namespace rayscope {

// Shorter waits are a scheduler's everyday.
inline constexpr std::int64_t kStuckAfterMs = 5000;

Findings cluster_killed(const Snapshot& snapshot);
Findings head_failed(const Snapshot& snapshot);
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
Findings owner_died(const Snapshot& snapshot);
Findings object_lost(const Snapshot& snapshot);
Findings straggler(const Snapshot& snapshot);
Findings node_dead(const Snapshot& snapshot);
Findings node_unresponsive(const Snapshot& snapshot);
Findings job_failed(const Snapshot& snapshot);
Findings disk_pressure(const Snapshot& snapshot);
Findings metrics_missing(const Snapshot& snapshot);

// What repeated_exception makes of these tasks, whatever they failed with.
Findings failures_by_kind(const Snapshot& snapshot, const std::vector<const TaskFact*>& tasks);
std::string doubt_about_deadlock(const Snapshot& snapshot);

struct Rule {
  std::string_view code;
  Findings (*check)(const Snapshot&);
  std::vector<Resource> needs;
  // What it could not decide although it had its sources; empty if nothing.
  std::string (*doubt)(const Snapshot&) = nullptr;
};

// Causes before what they may lead to.
const std::vector<Rule>& all_rules();

struct Diagnosis {
  Findings findings;  // worst first
  std::vector<std::pair<std::string_view, std::string>>
      unchecked;                                      // a rule's code, and what it lacked
  std::map<std::string_view, std::int64_t> harmless;  // failed attempts in no finding, by reason
};

// `job` keeps that job's findings, and those about the whole cluster.
Diagnosis diagnose(const Snapshot& snapshot, const std::set<std::string>& ignored = {},
                   const std::string& job = "");

Status check_codes(const std::set<std::string>& codes);

}  // namespace rayscope
