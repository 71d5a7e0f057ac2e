#pragma once

#include "doctor/evidence/blame.h"

// Phrases that the findings about lost objects, dead owners and dead nodes share.

namespace rayscope {

// "actor Stager (09ab1795)", "the driver of job 01000000" or "worker 1f2e3d4c (pid 7)".
std::string mention_owner(const Snapshot& snapshot, const std::string& worker_id);
// "went out of scope", "crashed or was killed".
std::string how_owner_ended(const Snapshot& snapshot, const std::string& worker_id);
const ActorFact* actor_of_worker(const Snapshot& snapshot, const std::string& worker_id);

// Names the objects that the tasks could not get: "2 objects (ab12..01, cd34..02)". Empty if their
// errors name none.
std::string mention_objects(const Victims& victims);

}  // namespace rayscope
