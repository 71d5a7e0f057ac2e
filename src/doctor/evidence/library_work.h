#pragma once

#include "doctor/evidence/workers.h"
#include "model/stack_reading.h"

// Tells the work of Ray's libraries that is slow from work that has stopped. Most of it runs in
// threads for which Ray reports no call, so the libraries' own figures stand in for that.

namespace rayscope {

// Longer than Ray's metrics can lag.
inline constexpr std::int64_t kNoProgressMs = 25'000;
// Saving a checkpoint may wait on storage for this long without being taken for a hang.
inline constexpr std::int64_t kLongestCheckpointMs = 10 * 60'000;

// Whether it is a replica or a rank. Those are at work with no call to show for it.
inline bool reports_no_calls(const ActorFact& actor) {
  return actor.role.kind == Role::Kind::Replica || actor.role.kind == Role::Kind::Rank;
}

// The row of the replica, rank or trial that the actor stands for. May be null.
const LibraryFact* thing_of(const Snapshot& snapshot, const ActorFact& actor);

// The worker of a live replica, rank or trial, also while its constructor runs. May be null.
const WorkerView* worker_of(const WorkerViews& workers, const LibraryFact& thing);

// Whether it sleeps, and is due to wake so soon that it is likely meant to.
bool wakes_soon(const ProcessStack& stack, const ThreadStack& thread);
// A thread in the user's code that has not woken for long, and waits for no other task. Null if
// there is none, or if the worker is at work.
const ThreadStack* hung_thread(const WorkerView* worker);
// Whether it is measured to do no work, and not because of a sleep that is about to end.
bool stands_still(const WorkerView* worker);

bool saves_a_checkpoint(const ThreadStack& thread);
// Whether its work waits for the rows of a dataset.
bool waits_for_data(const WorkerView& worker);

// For how long a live replica is known to have had requests and ended none.
std::int64_t silent_for_ms(const Snapshot& snapshot, const LibraryFact& replica);
// For how long a live dataset has made no progress; 0 if that is not known.
std::int64_t stalled_for_ms(const Snapshot& snapshot, const LibraryFact& dataset);

// For failed requests, which are `percent` of all.
inline Severity severity_of_errors(std::int64_t count, double percent) {
  return count >= 3 && percent >= 1 ? Severity::Warning : Severity::Info;
}

// The deployments of all applications.
std::vector<const LibraryFact*> deployments_in(const Snapshot& snapshot);
// Its parts that are in this state.
std::vector<const LibraryFact*> parts_in(const LibraryFact& thing, std::string_view state);

// Adds what the worker is doing as evidence, with its stack, if that shows the user's code.
void add_work(Finding& finding, const WorkerView* worker, const ThreadStack* thread = nullptr);

}  // namespace rayscope
