#pragma once

#include "doctor/gather/log_cache.h"
#include "doctor/snapshot.h"
#include "state/state_service.h"

namespace rayscope {

struct GatherOptions {
  Deadline deadline;
  std::string job_id;  // if set, only its failures are read
  // False for the server's own checks, which neither scrape Ray's agents nor pause a process.
  bool is_asked_for = true;
  bool counts_throughput = false;  // only the overview shows it
  bool refreshes_objects = true;   // otherwise the stored ones are used
  std::string focus_id;            // an actor, task or job whose stack is wanted in any case
  LogCache* log_cache = nullptr;
};

// Reads all that the rules need. Fails only if not even the nodes are known; whatever else is
// missing is listed in the snapshot's `gaps`.
Result<Snapshot> gather_snapshot(StateService& state, const GatherOptions& options);

// The steps of gather_snapshot().
void gather_tasks(StateView& view, const GatherOptions& options, Snapshot& snapshot);
void gather_live_tasks(StateView& view, Snapshot& snapshot);
void gather_workers_of_failures(StateView& view, Snapshot& snapshot);
void gather_origins_of_lost_objects(StateView& view, Snapshot& snapshot);
void gather_objects_of_dead_nodes(StateView& view, Snapshot& snapshot);
void gather_logs(StateService& state, LogCache* cache, Deadline deadline, Snapshot& snapshot);
void gather_libraries(StateView& view, Snapshot& snapshot);
void gather_processes(StateView& view, Snapshot& snapshot);
void gather_stacks(StateService& state, const GatherOptions& options, Deadline deadline,
                   Snapshot& snapshot);
void gather_calls_of_workers(StateView& view, const GatherOptions& options, Snapshot& snapshot);

// Whether any stored actor is one that a library starts when it is used.
Result<bool> has_used_libraries(StateService& state);
// Fills in their `parts`. All are of one resource.
void read_library_parts(StateView& view, std::vector<LibraryFact>& wholes, Snapshot& snapshot);

extern const std::vector<std::string_view> kTaskFactColumns;
TaskFact task_fact(const Record& task);
// Also sets the fields that are parsed from the message.
void set_error_message(TaskFact& task, std::string message);
extern const std::vector<std::string_view> kWorkerFactColumns;
WorkerFact worker_fact(const Record& worker);
Selection objects_in_stores();
extern const std::vector<std::string_view> kActorFactColumns;
ActorFact actor_fact(const Record& actor);
Request request_in(const Json& resources, const Json& selector);

}  // namespace rayscope
