#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/resource.h"

// A short id is a prefix, except where a prefix would not tell ids apart. An actor's constructor
// and a driver have task ids that start with a long run of f, which ".." stands for. Objects of one
// task differ only at the end, so an object's short id is START..END.
namespace rayscope {

std::string short_id(Resource resource, std::string_view id);

struct IdPattern {
  std::string prefix;
  std::string regex;  // empty if the prefix is the whole pattern
};

// Returns nothing if `typed` cannot be a short or whole id.
std::optional<IdPattern> parse_short_id(Resource resource, std::string_view typed);

bool is_whole_id(const ResourceSpec& spec, std::string_view typed);

// Ray derives both from the job's id.
inline std::string driver_task_id(const std::string& job_id) {
  return std::string(40, 'f') + job_id;
}
inline std::string driver_worker_id(const std::string& job_id) {
  return job_id + std::string(48, 'f');
}

}  // namespace rayscope
