// A pushed definition is converted to the GCS's message before it is decoded, so that a task reads
// the same whether it came from an agent or from the GCS.

#include "ray/tasks/pushed_definitions.h"

#include "base/format.h"
#include "base/text.h"
#include "ray/events.pb.h"
#include "ray/ids.h"
#include "ray/protobuf_fields.h"
#include "ray/tasks/task_decoding.h"

namespace rayscope {
namespace {

namespace rpc = ray::rpc;
using rpc::events::ActorTaskDefinitionEvent;
using rpc::events::TaskDefinitionEvent;

constexpr std::size_t kActorIdBytes = 16;
constexpr std::size_t kMaxCacheBytes = 1U << 20U;
constexpr std::uint32_t kArgumentIdsField = 12;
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

void add_type_and_names(rpc::TaskInfoEntry& info, const TaskDefinitionEvent& event) {
  info.set_type(event.task_type());
  info.set_name(event.task_name());
  info.set_func_or_class_name(function_name(event.task_func()));
}

void add_type_and_names(rpc::TaskInfoEntry& info, const ActorTaskDefinitionEvent& event) {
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
  add_type_and_names(info, event);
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
  shared_fields_.assign(1, is_actor_task ? 'a' : 't');
  std::string_view rest = event;
  const bool is_valid = for_each_field(event, [&](pbf_reader& field) {
    const std::uint32_t tag = field.tag_and_type();
    if (tag == bytes_field(TaskDefinitionEvent::kParentTaskIdFieldNumber)) {
      parent_id = field.get_view();
    } else if (is_actor_task && tag == bytes_field(ActorTaskDefinitionEvent::kActorIdFieldNumber)) {
      actor_id = field.get_view();
    } else {
      const bool is_shared = field.tag() != TaskDefinitionEvent::kTaskIdFieldNumber &&
                             field.tag() != kArgumentIdsField;
      field.skip();
      if (is_shared) shared_fields_.append(rest.data(), rest.size() - field.length());
    }
    rest = field.data();
  });
  const Texts* texts = is_valid ? decode_shared_fields(is_actor_task) : nullptr;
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

const PushedDefinitions::Texts* PushedDefinitions::decode_shared_fields(bool is_actor_task) {
  if (const auto known = cache_.find(shared_fields_); known != cache_.end()) return &known->second;
  rpc::TaskEvents events;
  const std::string_view bytes = std::string_view(shared_fields_).substr(1);
  if (!(is_actor_task ? define<ActorTaskDefinitionEvent>(events, bytes)
                      : define<TaskDefinitionEvent>(events, bytes))) {
    return nullptr;
  }
  if (decoding_.dialect.has_fallback_strategies)
    events.mutable_task_info()->mutable_fallback_strategy();
  TaskUpdate decoded = TaskDecoder(decoding_).decode(events);
  if (cache_bytes_ > kMaxCacheBytes) {
    cache_.clear();
    cache_bytes_ = 0;
  }
  Texts& texts = cache_[shared_fields_];
  for (std::size_t place = 0; place < decoded.text.size(); ++place) {
    if (decoded.text[place])
      texts.emplace_back(static_cast<TaskText::Field>(place), *std::move(decoded.text[place]));
  }
  cache_bytes_ += 2 * shared_fields_.size() + texts.size() * sizeof(Texts::value_type);
  return &texts;
}

}  // namespace rayscope
