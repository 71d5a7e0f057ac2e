#pragma once

#include "doctor/snapshot.h"

namespace rayscope {

// Room on one node.
struct Room {
  std::string node_id;
  Amounts resources;
  const Labels* labels = nullptr;  // null if they are not known, which any selector accepts
};

bool selector_accepts(const Labels& selector, const Labels& labels);
bool fits(const Request& request, const Room& room);

// Why the bundles cannot be placed by the strategy, in words; empty if they may be.
// It says so only where it is sure. A task or an actor is one bundle.
std::string why_unplaceable(const std::vector<Request>& bundles, std::string_view strategy,
                            const std::vector<Room>& rooms);

// All that the live nodes have.
std::vector<Room> whole_nodes(const Snapshot& snapshot);

// Work that waits for a place: like tasks, one actor, or one placement group.
struct Waiter {
  const TaskFact* task = nullptr;  // also for an actor, if its constructor is known
  const ActorFact* actor = nullptr;
  const GroupFact* group = nullptr;
  std::vector<Request> bundles;
  std::string inside_group;
  std::int64_t since_ms = 0;
  std::int64_t count = 1;

  std::string_view strategy() const {
    return group != nullptr ? std::string_view(group->strategy) : "PACK";
  }
  const std::string& job_id() const {
    return group != nullptr ? group->job_id : (actor != nullptr ? actor->job_id : task->job_id);
  }
  // "{GPU: 1}", or "{GPU: 1} * 2, SPREAD"
  std::string needs() const;
};

// Not the work of jobs that have ended, which Ray leaves pending for a while.
std::vector<Waiter> waiters(const Snapshot& snapshot);

// Those of one job that need the same, so that they make one finding.
std::vector<std::vector<Waiter>> alike(const std::vector<Waiter>& all);
// "12 tasks of f", or the one's name.
std::string mention(const std::vector<Waiter>& waiters);

struct Finding;
void add_waiters(Finding& finding, const std::vector<Waiter>& waiters);

}  // namespace rayscope
