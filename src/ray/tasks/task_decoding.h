#pragma once

#include <map>
#include <string>

#include "model/task.h"
#include "ray/decode_context.h"
#include "ray/tasks.pb.h"

namespace rayscope {

// Turns the GCS's form of a task into an update. Remembers recent runtime environments, which are
// long and mostly the same.
class TaskDecoder {
 public:
  explicit TaskDecoder(DecodeContext decoding) : decoding_(std::move(decoding)) {}

  TaskUpdate decode(const ray::rpc::TaskEvents& events);

 private:
  void decode_definition(const ray::rpc::TaskInfoEntry& info, TaskUpdate& task);
  void decode_progress(const ray::rpc::TaskStateUpdate& progress, TaskUpdate& task) const;
  void decode_profile(const ray::rpc::ProfileEvents& profile, TaskUpdate& task) const;

  DecodeContext decoding_;
  std::map<std::string, std::string> runtime_envs_;
};

void decode_task_error(const ray::rpc::RayErrorInfo& error, const DecodeContext& decoding,
                       TaskUpdate& task);

// The index of Ray's TaskStatus in kTaskStateNames; 0 for one that we do not know.
std::size_t task_state_index(int status);
inline bool is_unknown_task_state(int status) {
  return status != ray::rpc::NIL && task_state_index(status) == 0;
}

}  // namespace rayscope
