#pragma once

#include "doctor/snapshot.h"

namespace rayscope {

// The resources that one node offers to a request.
struct Capacity {
  std::string node_id;
  Amounts resources;
  const Labels* labels = nullptr;  // null if unknown; then every selector matches
};

bool selector_accepts(const Labels& selector, const Labels& labels);
bool fits(const Request& request, const Capacity& capacity);

// Explains why the bundles cannot be placed with this strategy. It returns "" unless it is sure
// that they cannot. A task or an actor counts as one bundle.
std::string why_unplaceable(const std::vector<Request>& bundles, std::string_view strategy,
                            const std::vector<Capacity>& capacities);

// The total resources of each live node, whether they are in use or not.
std::vector<Capacity> node_capacities(const Snapshot& snapshot);

// Work that waits to be scheduled: a set of similar tasks, one actor, or one placement group.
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
  Role role() const {
    return actor != nullptr ? actor->role : (task != nullptr ? task->role : Role());
  }
  // "{GPU: 1}", or "{GPU: 1} * 2, SPREAD"
  std::string needs() const;
};

// Leaves out the tasks of jobs that have ended, which Ray keeps pending for a while.
std::vector<Waiter> waiters(const Snapshot& snapshot);

// Groups the waiters that have the same job and the same needs. Each group makes one finding.
std::vector<std::vector<Waiter>> group_waiters(const std::vector<Waiter>& all);
// "12 tasks of f", or the name of a single waiter.
std::string mention(const std::vector<Waiter>& waiters);

struct Finding;
void add_waiters(Finding& finding, const std::vector<Waiter>& waiters);

}  // namespace rayscope
