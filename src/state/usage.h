#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "base/json.h"

// Who has which resources, and who waits for them.

namespace rayscope {

using Amounts = std::map<std::string, double>;

struct ResourceUse {
  double total = 0;
  double used = 0;      // by tasks and actors, inside placement groups or not
  double reserved = 0;  // by placement groups
  double idle = 0;      // reserved, and not used

  double free() const { return std::max(0.0, total - used - idle); }
};

using ResourceUses = std::map<std::string, ResourceUse>;

struct ObjectStoreUse {
  std::int64_t used = 0;
  std::int64_t capacity = 0;
  std::int64_t on_disk = 0;        // bytes that went to disk because the store was full
  std::int64_t spilled_bytes = 0;  // since the node started
  std::int64_t spilled_objects = 0;
};

struct NodeUse {
  std::string id;
  std::string ip;
  ResourceUses resources;
  ObjectStoreUse store;
};

// A worker that holds resources. While its task waits in ray.get, others may use its CPU.
struct Holder {
  std::string name;  // of the actor's class or the task
  std::string node_id;
  std::string worker_id;
  std::string actor_id;
  std::string task_id;
  std::string placement_group_id;
  Amounts resources;
  std::int64_t executed_tasks = 0;  // by its own count
};

struct Reservation {
  std::string id;
  std::string name;
  ResourceUses resources;
};

struct Demand {
  Amounts resources;
  std::int64_t count = 0;
  bool infeasible = false;
  std::string placement_group_id;  // set if the requests are inside a placement group
};

struct PendingGroup {
  std::string id;
  std::string name;
  std::string strategy;
  std::vector<Amounts> bundles;  // those that have no node
};

struct Usage {
  ResourceUses resources;
  ObjectStoreUse store;
  std::vector<NodeUse> nodes;
  std::vector<Holder> holders;
  std::vector<Reservation> reservations;
  std::vector<Demand> demand;
  std::vector<PendingGroup> pending_groups;
};

Amounts amounts_in(const Json& object);
// Formats as "{CPU: 1, GPU: 0.5}".
std::string format_amounts(const Amounts& amounts);
std::string format_amount(std::string_view resource, double amount);

// Ray writes a request inside a placement group as CPU_group_ID and CPU_group_BUNDLE_ID.
// Returns the plain amounts, and sets `group_id` if they are a group's.
Amounts without_group_names(const Amounts& amounts, std::string& group_id);

}  // namespace rayscope
