#include "ray/tasks/task_decoding.h"

#include <algorithm>

#include "base/json_writer.h"
#include "base/text.h"
#include "model/traceback.h"
#include "ray/proto_json.h"

namespace rayscope {
namespace {

namespace rpc = ray::rpc;

constexpr std::size_t kRememberedRuntimeEnvs = 64;

std::string error_type_name(int number, const RayDialect& dialect) {
  if (dialect.has_local_mode_error_type && number >= 30) {
    if (number == 30) return "OBJECT_UNRECONSTRUCTABLE_LOCAL_MODE";
    --number;
  }
  return name_or_number(rpc::ErrorType_Name(number), number);
}

// Avoids the reflection in field_json(), which is too slow for two maps in every task.
template <typename Map>
std::string map_json(const Map& map) {
  const std::map<std::string_view, typename Map::mapped_type> sorted(map.begin(), map.end());
  JsonWriter out;
  out.begin_object();
  for (const auto& [key, value] : sorted) {
    if constexpr (std::is_same_v<typename Map::mapped_type, double>) {
      out.key(key).number(value);
    } else {
      out.key(key).text(value);
    }
  }
  return out.end_object().take();
}

}  // namespace

std::size_t task_state_index(int status) {
  static const auto kIndexes = [] {
    std::array<std::size_t, rpc::TaskStatus_ARRAYSIZE> indexes{};
    for (std::size_t index = 0; index < kTaskStateNames.size(); ++index) {
      rpc::TaskStatus known = rpc::NIL;
      rpc::TaskStatus_Parse(std::string(kTaskStateNames[index]), &known);
      indexes.at(known) = index;
    }
    return indexes;
  }();
  return rpc::TaskStatus_IsValid(status) ? kIndexes.at(status) : 0;
}

void decode_task_error(const rpc::RayErrorInfo& error, const DecodeContext& decoding,
                       TaskUpdate& task) {
  task.text[TaskText::ErrorType] = error_type_name(error.error_type(), decoding.dialect);
  task.text[TaskText::ErrorMessage] = decoding.mask(without_colours(error.error_message()));
}

TaskUpdate TaskDecoder::decode(const rpc::TaskEvents& events) {
  TaskUpdate task{.task_id = events.task_id(), .attempt = events.attempt_number()};
  if (!events.job_id().empty()) task.text[TaskText::JobId] = to_hex(events.job_id());
  if (events.has_task_info()) decode_definition(events.task_info(), task);
  if (events.has_state_updates()) decode_progress(events.state_updates(), task);
  if (events.has_profile_events()) decode_profile(events.profile_events(), task);
  return task;
}

void TaskDecoder::decode_definition(const rpc::TaskInfoEntry& info, TaskUpdate& task) {
  auto& text = task.text;
  text[TaskText::Name] = info.name();
  text[TaskText::Function] = info.func_or_class_name();
  text[TaskText::Type] = name_or_number(rpc::TaskType_Name(info.type()), info.type());
  text[TaskText::Language] = name_or_number(rpc::Language_Name(info.language()), info.language());
  text[TaskText::ParentTaskId] = to_hex(info.parent_task_id());
  text[TaskText::RequiredResources] = map_json(info.required_resources());
  text[TaskText::LabelSelector] = map_json(info.label_selector());
  if (info.has_actor_id()) text[TaskText::ActorId] = to_hex(info.actor_id());
  if (info.has_placement_group_id())
    text[TaskText::PlacementGroupId] = to_hex(info.placement_group_id());
  if (info.has_call_site()) text[TaskText::CallSite] = decoding_.mask(info.call_site());
  if (info.has_fallback_strategy())
    text[TaskText::FallbackStrategy] = message_json(info.fallback_strategy(), decoding_);
  if (!info.has_runtime_env_info()) return;
  if (runtime_envs_.size() > kRememberedRuntimeEnvs) runtime_envs_.clear();
  std::string& json = runtime_envs_[info.runtime_env_info().SerializeAsString()];
  if (json.empty()) json = message_json(info.runtime_env_info(), decoding_);
  text[TaskText::RuntimeEnvInfo] = json;
}

void TaskDecoder::decode_progress(const rpc::TaskStateUpdate& progress, TaskUpdate& task) const {
  auto& text = task.text;
  auto& number = task.number;
  for (const auto& [status, time_ns] : progress.state_ts_ns()) {
    const std::size_t state = task_state_index(status);
    if (state != 0) task.transitions[state] = std::max<std::int64_t>(1, time_ns / 1'000'000);
  }
  if (progress.has_node_id()) text[TaskText::NodeId] = to_hex(progress.node_id());
  if (progress.has_worker_id()) text[TaskText::WorkerId] = to_hex(progress.worker_id());
  if (!progress.actor_repr_name().empty())
    text[TaskText::ActorReprName] = progress.actor_repr_name();
  if (progress.has_worker_pid()) number[TaskNumber::WorkerPid] = progress.worker_pid();
  if (progress.has_is_debugger_paused())
    number[TaskNumber::DebuggerPaused] = progress.is_debugger_paused() ? 1 : 0;
  if (progress.has_error_info() && task.transitions[kFailed] != 0)
    decode_task_error(progress.error_info(), decoding_, task);
  const rpc::TaskLogInfo& log = progress.task_log_info();
  if (log.has_stdout_file()) text[TaskText::StdoutFile] = log.stdout_file();
  if (log.has_stderr_file()) text[TaskText::StderrFile] = log.stderr_file();
  if (log.has_stdout_start()) number[TaskNumber::StdoutStart] = log.stdout_start();
  if (log.has_stdout_end()) number[TaskNumber::StdoutEnd] = log.stdout_end();
  if (log.has_stderr_start()) number[TaskNumber::StderrStart] = log.stderr_start();
  if (log.has_stderr_end()) number[TaskNumber::StderrEnd] = log.stderr_end();
}

void TaskDecoder::decode_profile(const rpc::ProfileEvents& profile, TaskUpdate& task) const {
  task.text[TaskText::ProfileComponentType] = profile.component_type();
  task.text[TaskText::ProfileComponentId] = to_hex(profile.component_id());
  task.text[TaskText::ProfileNodeIp] = profile.node_ip_address();
  task.spans.reserve(profile.events_size());
  for (const rpc::ProfileEventEntry& span : profile.events()) {
    task.spans.push_back(
        {span.event_name(), decoding_.mask(span.extra_data()), span.start_time(), span.end_time()});
  }
}

}  // namespace rayscope
