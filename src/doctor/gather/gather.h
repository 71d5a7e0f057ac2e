#pragma once

#include "doctor/snapshot.h"

namespace rayscope {

struct GatherOptions {
  Deadline deadline;
  std::string job_id;  // if set, only its failures are read
  // Off for a check that nobody asked for, which reads no logs and scrapes no agent.
  bool is_asked_for = true;
  bool counts_throughput = false;  // which no rule needs
};

// Fails only if not even the nodes are known. Whatever else is missing is in `gaps`.
Result<Snapshot> gather_snapshot(StateService& state, const GatherOptions& options);

// The parts of that, each in a file of its own.
void gather_tasks(Reader& reader, const GatherOptions& options, Snapshot& snapshot);
void gather_live_tasks(Reader& reader, Snapshot& snapshot);
void gather_workers_of_failures(Reader& reader, Snapshot& snapshot);
void gather_origins_of_lost_objects(Reader& reader, Snapshot& snapshot);
void gather_objects_of_dead_nodes(Reader& reader, Snapshot& snapshot);
void gather_logs(StateService& state, Deadline deadline, Snapshot& snapshot);

extern const std::vector<std::string_view> kTaskFactColumns;
TaskFact task_fact(const Record& task);
// Also sets what is read out of it.
void set_error_message(TaskFact& task, std::string message);
extern const std::vector<std::string_view> kWorkerFactColumns;
WorkerFact worker_fact(const Record& worker);
Selection objects_in_stores();
extern const std::vector<std::string_view> kActorFactColumns;
ActorFact actor_fact(const Record& actor);
Request request_in(const Json& resources, const Json& selector);

}  // namespace rayscope
