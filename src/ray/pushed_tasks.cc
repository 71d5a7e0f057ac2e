// Each event is put into the GCS's form, so that tasks read the same from either source.

#include "ray/pushed_tasks.h"

#include <deque>
#include <unordered_map>

#include "base/counters.h"
#include "ray/events.pb.h"
#include "ray/task_decoding.h"
#include "ray/wire_reader.h"

namespace rayscope {
namespace {

namespace rpc = ray::rpc;
using rpc::events::RayEventsData;

constexpr std::size_t kTaskIdBytes = 24;
constexpr std::size_t kActorIdBytes = 16;

LossCounter unreadable("unreadable_task_events", "Pushed task events that could not be parsed.");

// Calls `visit` with each field of each RayEventsData. False if the bytes are not protobuf.
template <typename Visit>
bool for_each_part(std::string_view request, Visit visit) {
  WireReader outer(request);
  while (outer.next()) {
    if (outer.number() != rpc::events::AddEventsRequest::kEventsDataFieldNumber) continue;
    WireReader data(outer.bytes());
    while (data.next()) visit(data.number(), data.bytes());
    if (data.failed()) return false;
  }
  return !outer.failed();
}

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

bool is_set(std::string_view id) {
  return id.find_first_not_of('\xff') != std::string_view::npos;
}

template <typename Definition>
rpc::TaskInfoEntry& define(rpc::TaskEvents& task, const Definition& event) {
  rpc::TaskInfoEntry& info = *task.mutable_task_info();
  info.set_language(event.language());
  info.set_parent_task_id(event.parent_task_id());
  *info.mutable_required_resources() = event.required_resources();
  *info.mutable_label_selector() = event.label_selector();
  info.mutable_runtime_env_info()->set_serialized_runtime_env(event.serialized_runtime_env());
  if (is_set(event.placement_group_id())) info.set_placement_group_id(event.placement_group_id());
  if (event.has_call_site()) info.set_call_site(event.call_site());
  if (event.has_fallback_strategy()) *info.mutable_fallback_strategy() = event.fallback_strategy();
  return info;
}

void add_definition(rpc::TaskEvents& task, const rpc::events::TaskDefinitionEvent& event) {
  rpc::TaskInfoEntry& info = define(task, event);
  info.set_type(event.task_type());
  info.set_name(event.task_name());
  info.set_func_or_class_name(function_name(event.task_func()));
  if (event.task_type() == rpc::ACTOR_CREATION_TASK && event.task_id().size() == kTaskIdBytes) {
    info.set_actor_id(event.task_id().substr(kTaskIdBytes - kActorIdBytes));
  }
}

void add_definition(rpc::TaskEvents& task, const rpc::events::ActorTaskDefinitionEvent& event) {
  rpc::TaskInfoEntry& info = define(task, event);
  info.set_type(rpc::ACTOR_TASK);
  info.set_name(event.actor_task_name());
  info.set_func_or_class_name(function_name(event.actor_func()));
  info.set_actor_id(event.actor_id());
}

// Ray 2.54 sends 0 for an offset that is not set. A start comes with its file.
void add_log_info(rpc::TaskLogInfo& log,
                  const rpc::events::TaskLifecycleEvent::TaskLogInfo& event) {
  if (!event.stdout_file().empty()) {
    log.set_stdout_file(event.stdout_file());
    log.set_stdout_start(event.stdout_start());
  }
  if (!event.stderr_file().empty()) {
    log.set_stderr_file(event.stderr_file());
    log.set_stderr_start(event.stderr_start());
  }
  if (event.stdout_end() > 0) log.set_stdout_end(event.stdout_end());
  if (event.stderr_end() > 0) log.set_stderr_end(event.stderr_end());
}

void add_progress(rpc::TaskEvents& task, const rpc::events::TaskLifecycleEvent& event) {
  rpc::TaskStateUpdate& progress = *task.mutable_state_updates();
  for (const auto& transition : event.state_transitions()) {
    const std::int64_t seconds =
        std::clamp<std::int64_t>(transition.timestamp().seconds(), 0, 1LL << 33U);
    (*progress.mutable_state_ts_ns())[transition.state()] =
        seconds * 1'000'000'000 + transition.timestamp().nanos();
  }
  if (is_set(event.node_id())) progress.set_node_id(event.node_id());
  if (is_set(event.worker_id())) progress.set_worker_id(event.worker_id());
  if (event.worker_pid() != 0) progress.set_worker_pid(event.worker_pid());
  if (event.has_ray_error_info()) *progress.mutable_error_info() = event.ray_error_info();
  if (event.has_is_debugger_paused()) progress.set_is_debugger_paused(event.is_debugger_paused());
  if (!event.actor_repr_name().empty()) progress.set_actor_repr_name(event.actor_repr_name());
  if (event.has_task_log_info())
    add_log_info(*progress.mutable_task_log_info(), event.task_log_info());
}

class Attempts {
 public:
  void add(const rpc::events::RayEvent& event) {
    if (const auto& part = event.task_definition_event(); event.has_task_definition_event()) {
      add_definition(find(part, part.task_attempt()), part);
    }
    if (const auto& part = event.actor_task_definition_event();
        event.has_actor_task_definition_event()) {
      add_definition(find(part, part.task_attempt()), part);
    }
    if (const auto& part = event.task_lifecycle_event(); event.has_task_lifecycle_event()) {
      add_progress(find(part, part.task_attempt()), part);
    }
    if (const auto& part = event.task_profile_events(); part.has_profile_events()) {
      find(part, part.attempt_number()).mutable_profile_events()->MergeFrom(part.profile_events());
    }
  }

  const std::vector<rpc::TaskEvents*>& all() const { return in_order_; }

 private:
  template <typename Part>
  rpc::TaskEvents& find(const Part& part, std::int32_t attempt) {
    rpc::TaskEvents*& task = by_key_[part.task_id() + std::to_string(attempt)];
    if (task == nullptr) {
      task =
          in_order_.emplace_back(google::protobuf::Arena::CreateMessage<rpc::TaskEvents>(&arena_));
      task->set_task_id(part.task_id());
      task->set_attempt_number(attempt);
    }
    if (is_set(part.job_id())) task->set_job_id(part.job_id());
    return *task;
  }

  google::protobuf::Arena arena_;
  std::unordered_map<std::string, rpc::TaskEvents*> by_key_;
  std::vector<rpc::TaskEvents*> in_order_;
};

}  // namespace

Result<std::int64_t> count_events(std::string_view request) {
  std::int64_t count = 0;
  if (for_each_part(request, [&](std::uint64_t field, std::string_view) {
        count += field == RayEventsData::kEventsFieldNumber ? 1 : 0;
      })) {
    return count;
  }
  return invalid("the request is not an AddEventsRequest");
}

std::vector<TaskUpdate> decode_pushed_tasks(std::string_view request, const Intake& intake) {
  Attempts attempts;
  rpc::events::RayEvent event;
  rpc::events::TaskEventsMetadata metadata;
  std::vector<TaskUpdate> updates;
  const bool whole = for_each_part(request, [&](std::uint64_t field, std::string_view bytes) {
    const auto parse = [&](auto& message) {
      const bool parsed = message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
      if (!parsed) unreadable.add();
      return parsed;
    };
    if (field == RayEventsData::kEventsFieldNumber && parse(event)) attempts.add(event);
    if (field != RayEventsData::kTaskEventsMetadataFieldNumber || !parse(metadata)) return;
    for (const rpc::TaskAttempt& dropped : metadata.dropped_task_attempts()) {
      updates.push_back({dropped.task_id(), dropped.attempt_number(), TaskSource::Dropped});
    }
  });
  if (!whole) unreadable.add();

  TaskDecoder decoder(intake);
  updates.reserve(updates.size() + attempts.all().size());
  for (rpc::TaskEvents* task : attempts.all()) {
    // In the GCS's form, a Ray that has fallback strategies gives every task one.
    if (task->has_task_info() && intake.ray_version > kOldestSupportedRay)
      task->mutable_task_info()->mutable_fallback_strategy();
    updates.emplace_back(decoder.decode(*task)).source = TaskSource::Pushed;
  }
  const auto malformed = std::erase_if(
      updates, [](const TaskUpdate& update) { return update.task_id.size() != kTaskIdBytes; });
  unreadable.add(static_cast<std::int64_t>(malformed));
  // Workers report in no order, and the store's order is that of creation.
  std::ranges::stable_sort(updates, {}, [](const TaskUpdate& update) {
    return update.transitions[kSubmitted] != 0 ? update.transitions[kSubmitted]
                                               : update.transitions[kRunning];
  });
  return updates;
}

}  // namespace rayscope
