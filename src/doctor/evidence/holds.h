#pragma once

#include "doctor/evidence/placement.h"
#include "doctor/finding.h"

// Tells starvation from an ordinary backlog: starved work would still not fit after everything that
// is making progress has finished.

namespace rayscope {

// Resources whose holder is not about to release them.
struct Hold {
  enum class Kind : std::uint8_t {
    IdleActor,
    UncalledActor,
    IdleReservation,
    BlockedParent,
    Replica,
    IdlePool,
    AwaitsData,  // a trial or a rank, with its placement group
  };
  Kind kind;
  std::string node_id;
  std::string group_id;  // the placement group that the holder runs in
  Amounts resources;
  const ActorFact* actor = nullptr;
  const TaskFact* task = nullptr;
  const GroupFact* group = nullptr;
  std::int64_t since_ms = 0;
  std::string doing;  // what an actor with no calls is in
};

struct Starvation {
  std::vector<Waiter> waiters;  // with the same needs, oldest first
  std::vector<Hold> holds;      // of what they need
  std::string why;              // they do not fit into what is left

  // If the waiters are a dataset's, a holder that itself waits for a dataset. May be null.
  const Hold* hold_that_awaits_it() const;
};

std::vector<Starvation> starvations(const Snapshot& snapshot);

// A finding with its subjects and evidence, which has yet to get its summary and remedy.
Finding begin_finding(const Snapshot& snapshot, const Starvation& starvation);

}  // namespace rayscope
