#pragma once

#include "doctor/evidence/error_text.h"
#include "doctor/finding.h"

namespace rayscope {

// Each failure is given exactly one cause, so that only one rule reports it.
enum class Cause : std::uint8_t {
  Unknown,
  Intended,  // cancelled, killed, drained, or ended with its job
  PassedOn,  // it raised the error of a task or call that it waited for
  Node,
  Driver,
  Memory,
  Disk,
  RuntimeEnv,
  Unschedulable,
  Constructor,
  CrashLoop,
  Crash,
  Owner,
  Object,
  Exception,
};

struct Blame {
  Cause cause = Cause::Unknown;
  // The node's, job's, actor's or worker's id, where the cause has one. For PassedOn, the error
  // type of the first failure, and for Object, Ray's name for the loss.
  std::string culprit;
  std::string_view reason;  // if it needs no finding, why: a phrase such as "cancelled"
};

inline constexpr std::string_view kWereCancelled = "cancelled";
inline constexpr std::string_view kWereLeftBehind = "left behind by a driver that ended";

Blame blame_for(const Snapshot& snapshot, const ActorFact& actor);
Blame blame_for(const Snapshot& snapshot, const TaskFact& task);

// Such as "crashed with SIGSEGV".
std::string how_it_ended(const WorkerFact& worker);
// Adds the worker as a subject, and its last output as evidence.
void add_crash(Finding& finding, const Snapshot& snapshot, const WorkerFact& worker);
// The actor's workers that crashed, oldest first.
std::vector<const WorkerFact*> crashes_of(const Snapshot& snapshot, const ActorFact& actor);
bool is_in_crash_loop(const Snapshot& snapshot, const ActorFact& actor);
bool died_unexpectedly(const NodeFact& node);
// The job's driver, if it crashed or was killed while its node stayed alive. Otherwise null.
const WorkerFact* vanished_driver(const Snapshot& snapshot, const JobFact& job);

// The exception line at the end of the job's log; empty if there is none.
std::string uncaught_exception(const JobFact& job);

// The tasks and actors that failed for one reason.
struct Victims {
  std::vector<const TaskFact*> tasks;
  std::vector<const ActorFact*> actors;

  std::int64_t last_ms() const;
  const std::string& job_id() const {
    return tasks.empty() ? actors.front()->job_id : tasks.front()->job_id;
  }
  // Whether no actor died, and every task succeeded on a retry or is still in an early retry.
  bool have_recovered() const;
  // Names them: "task f (1234abcd)" or "3 tasks (2 of f, 1 of g) and 1 actor (1 of A)".
  std::string mention() const;
  void add_to(Finding& finding) const;
  // Returns Info if they have recovered, and otherwise what downgrade_if_old() returns.
  Severity severity(Severity severity, const Snapshot& snapshot) const;
};

// victims_of() groups the victims of one cause by the string that this function returns.
using VictimKey = std::function<std::string(const std::string& culprit, const std::string& job_id,
                                            const std::string& message)>;
std::map<std::string, Victims> victims_of(const Snapshot& snapshot, Cause cause,
                                          const VictimKey& key);
std::map<std::string, Victims> victims_by_culprit(const Snapshot& snapshot, Cause cause);

}  // namespace rayscope
