#pragma once

#include <string>
#include <string_view>

// A task's id is 16 hex digits of its own and then its actor's id, which ends with its job's.

namespace rayscope {

// Empty for an ordinary task and for a driver, whose ids have a run of f there.
inline std::string actor_id_in(std::string_view task_id) {
  const bool has_one = task_id.size() == 48 && task_id.find_first_not_of('f', 16) < 40;
  return std::string(has_one ? task_id.substr(16) : "");
}

// For an actor's call this is the job that created the actor, which may not be the caller's job.
inline std::string job_id_in(std::string_view task_id) {
  return std::string(task_id.size() == 48 ? task_id.substr(40) : "");
}

inline std::string constructor_task_id(const std::string& actor_id) {
  return std::string(16, 'f') + actor_id;
}

}  // namespace rayscope
