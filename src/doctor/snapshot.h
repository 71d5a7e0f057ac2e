#pragma once

#include <map>
#include <memory>
#include <set>

#include "doctor/library_facts.h"
#include "doctor/process_facts.h"
#include "model/traceback.h"
#include "state/cluster_ending.h"
#include "state/tasks/task_tally.h"
#include "state/usage.h"

// The facts about a cluster that gather/ collects, which are all that the rules may look at.
// Times are Unix milliseconds, and 0 if unknown.

namespace rayscope {

using Labels = std::map<std::string, std::string>;

struct Request {
  Amounts resources;
  Labels selector;
  bool operator==(const Request&) const = default;
};

struct ObjectFact {
  std::string id;
  std::int64_t bytes = 0;
  std::string task_name;  // of the task that made it
};

struct NodeFact {
  std::string id;
  std::string ip;
  bool alive = true;
  std::int64_t start_ms = 0;
  std::int64_t end_ms = 0;
  std::string death_reason;
  std::string message;
  Amounts total;
  Labels labels;
  std::string probe;  // as in Resource::NodeHealth; empty if it was never probed
  std::string probe_detail;
  std::int64_t probe_since_ms = 0;
  bool has_vitals = false;
  std::string metrics_problem;
  std::int64_t disk_used = 0;
  std::int64_t disk_free = 0;
  std::int64_t cpu_percent = 0;
  std::int64_t memory_used = 0;
  std::int64_t memory_total = 0;
  std::int64_t memory_limit = 0;
  std::vector<ObjectFact> objects_made;  // those still referenced; only if it died recently

  bool is_unresponsive() const { return alive && !probe.empty() && probe != "OK"; }
};

struct WorkerFact {
  std::string id;
  std::string node_id;
  std::int64_t pid = 0;
  std::int64_t end_ms = 0;
  std::string exit_type;
  std::string exit_detail;
  std::optional<std::string> last_output;  // read only for the few most recent deaths
};

struct JobFact {
  std::string id;  // empty for a submission whose driver never connected
  std::string submission_id;
  std::string status;
  std::string entrypoint;
  std::string message;
  std::string error_type;
  std::string node_id;
  std::optional<std::int64_t> exit_code;
  std::int64_t start_ms = 0;
  std::int64_t end_ms = 0;
  std::string log_tail;  // a failed submission's last output, or a driver's traceback

  bool is_live() const { return status == "RUNNING" || status == "PENDING"; }
  const std::string& name() const { return submission_id.empty() ? id : submission_id; }
};

struct ActorFact {
  std::string id;
  std::string class_name;
  std::string name;
  std::string ray_namespace;
  std::string state;
  std::string job_id;
  std::string node_id;
  std::string worker_id;
  std::string group_id;
  bool detached = false;
  Request request;
  bool has_fallback = false;
  std::int64_t restarts = 0;  // without restarts for lineage or preemption
  std::int64_t start_ms = 0;
  std::int64_t end_ms = 0;
  // CONSTRUCTOR, RUNTIME_ENV, UNSCHEDULABLE, OUT_OF_MEMORY, or Ray's reason, such as RAY_KILL.
  std::string death;
  std::string death_message;
  std::string owner_id;              // the owning worker, if its death ended the actor
  std::vector<std::string> workers;  // all that it ran in, oldest first; only if it restarted
  std::int64_t requested_ms = 0;     // only of a replica, whose constructor leaves no event
  std::int64_t last_call_ms = 0;     // read only if it holds resources while work waits
  std::string runtime_env;           // read only for an explanation
  std::int64_t pid = 0;
  bool hides_its_calls = false;  // its task events are off, as Serve's are; read with last_call_ms
  bool has_answered_lately = false;  // read if it is explained, or if its calls may starve
  Role role;

  // What it shares with the actors that do the same work.
  const std::string& label() const { return role.team.empty() ? class_name : role.team; }
};

struct GroupFact {
  std::string id;
  std::string name;
  std::string job_id;
  std::string state;
  std::string strategy;
  std::int64_t created_ms = 0;
  bool ray_says_infeasible = false;
  std::vector<Request> unplaced;
  std::map<std::string, Amounts> placed;  // by node
  std::string team;                       // the run that waits for it, if any
};

enum class Retry : std::uint8_t { None, UnderWay, Succeeded, Failed };

struct TaskFact {
  std::string id;
  std::int64_t attempt = 0;
  std::string name;
  std::string function;
  std::string type;
  std::string state;
  std::string job_id;
  std::string actor_id;
  std::string parent_id;
  std::string node_id;
  std::string worker_id;
  std::string group_id;
  std::string error_type;
  std::string error_message;
  Request request;
  bool has_fallback = false;
  std::int64_t created_ms = 0;
  std::int64_t start_ms = 0;
  std::int64_t end_ms = 0;
  std::int64_t count = 1;     // the oldest of similar waiting tasks stands for them all
  Retry retry = Retry::None;  // the outcome of its latest attempt, if it was retried
  std::int64_t last_attempt = 0;
  std::string runtime_env;  // read only for an explanation
  std::int64_t pid = 0;
  // The rest is parsed from its error message.
  RaisedException raised;
  bool has_error_from_log = false;  // so its row does not say what it raised
  std::string object_id;            // the object that it could not get
  std::string owner_id;             // the dead owner of that object or of the task
  std::string object_node_id;       // where that object was made, if that is known
  Role role;

  const std::string& label() const { return role.team.empty() ? name : role.team; }
};

// Whether a running task was seen to be blocked, and how that is known.
struct Wait {
  bool is_blocked = false;
  std::string evidence;
};

// The latest finished tasks with one name in one job.
struct Peers {
  std::vector<std::int64_t> durations_ms;  // sorted
  std::set<std::string> actors;
};

struct ObjectHolder {
  std::string worker_id;
  std::string node_id;
  std::string job_id;
  std::int64_t pid = 0;
  bool is_driver = false;
  std::int64_t objects = 0;
  std::int64_t bytes = 0;
  std::string call_site;  // the one that accounts for the most bytes
};

struct AutoscalerFact {
  std::map<std::string, Amounts> node_types;  // empty if they are not known
  std::vector<Amounts> refused;               // requests that it has called infeasible
  std::int64_t launching = 0;
};

struct WorkerView;

struct Snapshot {
  std::int64_t now_ms = 0;
  bool has_ended = false;  // it is of a recording, and `now_ms` is its end
  std::int64_t tasks_as_of_ms = 0;
  std::map<std::string, NodeFact> nodes;
  std::map<std::string, WorkerFact> dead_workers;    // those that did not exit on purpose
  std::map<std::string, WorkerFact> exited_workers;  // clean exits that a failure names
  std::map<std::string, ActorFact> actors;
  std::map<std::string, GroupFact> groups;  // those that are not removed
  std::vector<JobFact> jobs;                // oldest first
  std::vector<TaskFact> running;
  std::vector<TaskFact> waiting;
  std::vector<TaskFact> failed;  // not those cancelled, or left behind by an exiting driver
  std::map<std::string, TaskTally> tallies;  // by job id
  std::map<std::string, Wait> waits;         // by task id; only for suspects of a deadlock
  std::map<std::pair<std::string, std::string>, Peers> peers;  // by job and name
  std::int64_t finished_last_minute = 0;
  Usage usage;
  std::vector<ObjectHolder> object_holders;  // largest first; read only if a store is full
  std::int64_t referenced_bytes = 0;
  bool has_read_objects = false;
  AutoscalerFact autoscaler;
  LibraryFacts libraries;
  std::map<ProcessKey, ProcessFact> processes;  // the live ones
  std::vector<ProcessFact> ended_processes;     // of the workers that died last
  std::map<ProcessKey, ProcessStack> stacks;    // only of those that stand out
  std::map<std::string, CallFlow> call_flows;   // by actor id; only for the longest queues
  // Maps each environment that is being set up, as JSON text, to a node that is doing so.
  // It is read only for an explanation.
  std::map<std::string, std::string> unready_runtime_envs;

  ClusterEnding ending = ClusterEnding::Unknown;
  bool head_never_joined = false;
  // The ends of the logs: the GCS's if the cluster was killed, the raylet's if it never joined.
  std::string last_words_of_gcs;
  std::string last_words_of_raylet;

  // The reason why a source is unavailable, stale or only partly read.
  std::map<Resource, std::string> gaps;
  // Those of the gaps that will not pass, such as tasks that were lost long ago.
  std::set<Resource> lasting_gaps;

  // What workers_in() keeps. It points into this snapshot.
  mutable std::shared_ptr<const std::map<ProcessKey, WorkerView>> workers;

  void add_lasting_gap(Resource resource, const std::string& reason) {
    if (gaps.try_emplace(resource, reason).second) lasting_gaps.insert(resource);
  }

  TaskTally tally(const JobFact& job) const {
    const auto found = tallies.find(job.id);
    return found != tallies.end() ? found->second : TaskTally();
  }

  const JobFact* job(std::string_view id) const {
    const auto found = std::ranges::find(jobs, id, &JobFact::id);
    return id.empty() || found == jobs.end() ? nullptr : &*found;
  }
};

template <typename Fact>
const Fact* find_fact(const std::map<std::string, Fact>& facts, const std::string& id) {
  const auto found = facts.find(id);
  return found != facts.end() ? &found->second : nullptr;
}

inline const WorkerFact* find_ended_worker(const Snapshot& snapshot, const std::string& id) {
  const WorkerFact* worker = find_fact(snapshot.dead_workers, id);
  return worker != nullptr ? worker : find_fact(snapshot.exited_workers, id);
}

}  // namespace rayscope
