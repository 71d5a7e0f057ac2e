// A definition is put into the GCS's form, so that tasks read the same from either source.

#include "ray/tasks/pushed_definitions.h"

#include "base/format.h"
#include "base/text.h"
#include "ray/events.pb.h"
#include "ray/ids.h"
#include "ray/tasks/task_decoding.h"
#include "ray/wire_reader.h"

namespace rayscope {
namespace {

namespace rpc = ray::rpc;
using rpc::events::ActorTaskDefinitionEvent;
using rpc::events::TaskDefinitionEvent;

constexpr std::size_t kActorIdBytes = 16;
constexpr std::size_t kMaxKnownBytes = 1U << 20U;
constexpr std::uint64_t kArgumentIdsField = 12;
static_assert(int{TaskDefinitionEvent::kParentTaskIdFieldNumber} ==
              int{ActorTaskDefinitionEvent::kParentTaskIdFieldNumber});

std::string qualified(std::string_view owner, std::string_view function) {
  return owner.empty() ? std::string(function) : fmt::format("{}.{}", owner, function);
}

std::string function_name(const rpc::FunctionDescriptor& function) {
  if (function.has_cpp_function_descriptor())
    return function.cpp_function_descriptor().function_name();
  if (function.has_java_function_descriptor()) {
    return qualified(function.java_function_descriptor().class_name(),
                     function.java_function_descriptor().function_name());
  }
  const auto last_part = [](std::string_view name) { return name.substr(name.rfind('.') + 1); };
  const auto& python = function.python_function_descriptor();
  return qualified(last_part(python.class_name()), last_part(python.function_name()));
}

void add_kind(rpc::TaskInfoEntry& info, const TaskDefinitionEvent& event) {
  info.set_type(event.task_type());
  info.set_name(event.task_name());
  info.set_func_or_class_name(function_name(event.task_func()));
}

void add_kind(rpc::TaskInfoEntry& info, const ActorTaskDefinitionEvent& event) {
  info.set_type(rpc::ACTOR_TASK);
  info.set_name(event.actor_task_name());
  info.set_func_or_class_name(function_name(event.actor_func()));
}

template <typename Definition>
bool define(rpc::TaskEvents& task, std::string_view bytes) {
  Definition event;
  if (!event.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return false;
  if (!is_nil(event.job_id())) task.set_job_id(event.job_id());
  rpc::TaskInfoEntry& info = *task.mutable_task_info();
  add_kind(info, event);
  info.set_language(event.language());
  *info.mutable_required_resources() = event.required_resources();
  *info.mutable_label_selector() = event.label_selector();
  info.mutable_runtime_env_info()->set_serialized_runtime_env(event.serialized_runtime_env());
  if (!is_nil(event.placement_group_id())) info.set_placement_group_id(event.placement_group_id());
  if (event.has_call_site()) info.set_call_site(event.call_site());
  if (event.has_fallback_strategy()) *info.mutable_fallback_strategy() = event.fallback_strategy();
  return true;
}

}  // namespace

bool PushedDefinitions::decode(std::string_view event, bool is_actor_task, TaskUpdate& task) {
  std::string_view parent_id;
  std::string_view actor_id;
  shape_.assign(1, is_actor_task ? 'a' : 't');
  WireReader field(event);
  for (const char* start = field.position(); field.next(); start = field.position()) {
    if (field.number() == TaskDefinitionEvent::kParentTaskIdFieldNumber) {
      parent_id = field.bytes();
    } else if (is_actor_task && field.number() == ActorTaskDefinitionEvent::kActorIdFieldNumber) {
      actor_id = field.bytes();
    } else if (field.number() != TaskDefinitionEvent::kTaskIdFieldNumber &&
               field.number() != kArgumentIdsField) {
      shape_.append(start, field.position());
    }
  }
  const Texts* texts = field.failed() ? nullptr : find_shape(is_actor_task);
  if (texts == nullptr) return false;
  for (const auto& [place, text] : *texts) task.text[place] = text;
  task.text[TaskText::ParentTaskId] = to_hex(parent_id);
  if (is_actor_task) {
    task.text[TaskText::ActorId] = to_hex(actor_id);
  } else if (task.text[TaskText::Type] == "ACTOR_CREATION_TASK") {
    task.text[TaskText::ActorId] = to_hex(task.task_id.substr(task.task_id.size() - kActorIdBytes));
  }
  return true;
}

const PushedDefinitions::Texts* PushedDefinitions::find_shape(bool is_actor_task) {
  if (const auto known = known_.find(shape_); known != known_.end()) return &known->second;
  rpc::TaskEvents events;
  const std::string_view bytes = std::string_view(shape_).substr(1);
  if (!(is_actor_task ? define<ActorTaskDefinitionEvent>(events, bytes)
                      : define<TaskDefinitionEvent>(events, bytes))) {
    return nullptr;
  }
  if (decoding_.dialect.has_fallback_strategies)
    events.mutable_task_info()->mutable_fallback_strategy();
  TaskUpdate decoded = TaskDecoder(decoding_).decode(events);
  if (known_bytes_ > kMaxKnownBytes) {
    known_.clear();
    known_bytes_ = 0;
  }
  Texts& texts = known_[shape_];
  for (std::size_t place = 0; place < decoded.text.size(); ++place) {
    if (decoded.text[place])
      texts.emplace_back(static_cast<TaskText::Field>(place), *std::move(decoded.text[place]));
  }
  known_bytes_ += 2 * shape_.size() + texts.size() * sizeof(Texts::value_type);
  return &texts;
}

}  // namespace rayscope
