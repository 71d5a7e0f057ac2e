#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "model/task.h"
#include "ray/decode_context.h"

namespace rayscope {

// The tasks of one function differ only in their ids, so the rest of a definition is decoded once.
class PushedDefinitions {
 public:
  explicit PushedDefinitions(DecodeContext decoding) : decoding_(std::move(decoding)) {}

  // `event` is a TaskDefinitionEvent or an ActorTaskDefinitionEvent. False if it is neither.
  bool decode(std::string_view event, bool is_actor_task, TaskUpdate& task);

 private:
  using Texts = std::vector<std::pair<TaskText::Field, std::string>>;

  const Texts* find_shape(bool is_actor_task);

  DecodeContext decoding_;
  std::string shape_;  // the fields of the latest event that tasks share
  std::unordered_map<std::string, Texts> known_;
  std::size_t known_bytes_ = 0;
};

}  // namespace rayscope
