#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "model/task.h"
#include "ray/decode_context.h"

namespace rayscope {

// Decodes task definitions. The tasks of one function differ only in their ids, so the other fields
// are decoded once and cached.
class PushedDefinitions {
 public:
  explicit PushedDefinitions(DecodeContext decoding) : decoding_(std::move(decoding)) {}

  // `event` is a TaskDefinitionEvent or an ActorTaskDefinitionEvent. Returns false if malformed.
  bool decode(std::string_view event, bool is_actor_task, TaskUpdate& task);

 private:
  using Texts = std::vector<std::pair<TaskText::Field, std::string>>;

  const Texts* decode_shared_fields(bool is_actor_task);

  DecodeContext decoding_;
  // The cache's key: a letter for the latest event's kind, and then its fields without the ids.
  std::string shared_fields_;
  std::unordered_map<std::string, Texts> cache_;
  std::size_t cache_bytes_ = 0;
};

}  // namespace rayscope
