#pragma once

#include <cstdint>

#include "model/task_times.h"

namespace rayscope {

// Stands for a text within one view of the store. 0 is none.
using TextId = std::int64_t;

// What the analyses need of an attempt, in a form that is cheap enough to read millions of.
struct TaskRun {
  enum class Type : std::uint8_t { Function, Constructor, ActorCall, Driver };

  TaskSteps steps;
  std::int64_t position = 0;  // see StateView::at_positions()
  std::uint64_t id_hash = 0;  // see StateView::hash_of_task_id()
  Type type = Type::Function;
  bool has_failed = false;
  bool was_retried = false;
  TextId name = 0;
  TextId function = 0;
  TextId job = 0;
  TextId parent = 0;
  TextId actor = 0;
  TextId node = 0;
  TextId worker = 0;
  TextId resources = 0;
  TextId runtime_env = 0;
  TextId error_type = 0;
};

}  // namespace rayscope
