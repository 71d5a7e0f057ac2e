#pragma once

#include "doctor/finding.h"

// Each rule is a pure function, in a file of its own under rules/.

namespace rayscope {

// Waits shorter than this are normal in scheduling, so no rule reports them.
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
Findings peers_waiting(const Snapshot& snapshot);
Findings lock_cycle(const Snapshot& snapshot);
Findings event_loop_blocked(const Snapshot& snapshot);
Findings gil_held(const Snapshot& snapshot);
Findings memory_growth(const Snapshot& snapshot);
Findings idle_heap(const Snapshot& snapshot);
Findings descriptors_running_out(const Snapshot& snapshot);
Findings threads_running_out(const Snapshot& snapshot);
Findings call_backlog(const Snapshot& snapshot);
Findings cpu_overuse(const Snapshot& snapshot);
Findings gpu_unused(const Snapshot& snapshot);
Findings standing_still(const Snapshot& snapshot);

// Those about Ray's libraries are under library_rules/.
Findings dataset_failed(const Snapshot& snapshot);
Findings dataset_stalled(const Snapshot& snapshot);
Findings dataset_starved(const Snapshot& snapshot);
Findings dataset_bottleneck(const Snapshot& snapshot);
Findings deploy_failed(const Snapshot& snapshot);
Findings constructor_hangs(const Snapshot& snapshot);
Findings health_check_failing(const Snapshot& snapshot);
Findings replica_wedged(const Snapshot& snapshot);
Findings request_queue(const Snapshot& snapshot);
Findings request_errors(const Snapshot& snapshot);
Findings http_errors(const Snapshot& snapshot);
Findings train_failed(const Snapshot& snapshot);
Findings train_restart_loop(const Snapshot& snapshot);
Findings train_stalled(const Snapshot& snapshot);
Findings slow_rank(const Snapshot& snapshot);
Findings trials_failed(const Snapshot& snapshot);

// Groups failed tasks into findings as repeated_exception does, but takes any error type.
Findings failures_by_kind(const Snapshot& snapshot, const std::vector<const TaskFact*>& tasks);
// Describes a possible deadlock that lacks the evidence to be reported. Empty if there is none.
std::string doubt_about_deadlock(const Snapshot& snapshot);
std::string doubt_about_gpus(const Snapshot& snapshot);
std::string doubt_about_queues(const Snapshot& snapshot);

struct Rule {
  std::string_view code;
  Findings (*check)(const Snapshot&);
  std::vector<Resource> needs;  // a gap in any of these marks the rule as not fully checked
  // Optional. Says what the rule could not decide even with all its sources, or returns "".
  std::string (*doubt)(const Snapshot&) = nullptr;
  // Earlier rules that say it better. A finding is dropped if theirs explain all its tasks or, if
  // it has none, warn about its first subject.
  std::vector<std::string_view> yields_to;
};

// In the order of the report: a cause comes before the problems that it can lead to.
const std::vector<Rule>& all_rules();

// The code of each rule that was not fully checked, with what it lacked.
using Unchecked = std::vector<std::pair<std::string, std::string>>;

struct Diagnosis {
  Findings findings;  // worst first
  Unchecked unchecked;
  // Those of them that lacked data only for now, and so may have missed what they found before.
  std::set<std::string> blind;
  // The number of failed attempts that need no finding, by the reason why.
  std::map<std::string_view, std::int64_t> harmless;
};

// Runs every rule whose code is not in `ignored`. If `job` is given, it keeps only that job's
// findings and those about the whole cluster.
Diagnosis diagnose(const Snapshot& snapshot, const std::set<std::string>& ignored = {},
                   const std::string& job = "");

// Leaves in a diagnosis what diagnose() would have, given these arguments.
void narrow(Diagnosis& diagnosis, const std::set<std::string>& ignored, const std::string& job);

// Fails if one of them is not the code of a rule.
Status check_codes(const std::set<std::string>& codes);

}  // namespace rayscope
