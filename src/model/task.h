#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rayscope {

// In the order of a task's life, so the last one reached is the task's state.
// Stores keep these positions.
inline constexpr std::array<std::string_view, 14> kTaskStateNames = {
    "NIL",
    "PENDING_ARGS_AVAIL",
    "PENDING_NODE_ASSIGNMENT",
    "PENDING_OBJ_STORE_MEM_AVAIL",
    "PENDING_ARGS_FETCH",
    "SUBMITTED_TO_WORKER",
    "PENDING_ACTOR_TASK_ARGS_FETCH",
    "PENDING_ACTOR_TASK_ORDERING_OR_CONCURRENCY",
    "GETTING_AND_PINNING_ARGS",
    "RUNNING",
    "RUNNING_IN_RAY_GET",
    "RUNNING_IN_RAY_WAIT",
    "FINISHED",
    "FAILED",
};
inline constexpr std::size_t kSubmitted = 1;
inline constexpr std::size_t kRunning = 9;
inline constexpr std::size_t kFinished = 12;
inline constexpr std::size_t kFailed = 13;

// When each state was entered, in Unix milliseconds; 0 if it was not.
using Transitions = std::array<std::int64_t, kTaskStateNames.size()>;

// The texts of a task. Many tasks share each one, so the store keeps it once.
struct TaskText {
  enum Field : std::uint8_t {
    Name,
    Function,
    Type,
    JobId,
    ErrorType,
    ErrorMessage,
    ActorId,
    ParentTaskId,
    NodeId,
    WorkerId,
    Language,
    RequiredResources,
    RuntimeEnvInfo,
    PlacementGroupId,
    CallSite,
    LabelSelector,
    FallbackStrategy,
    ActorReprName,
    StdoutFile,
    StderrFile,
    ProfileComponentType,
    ProfileComponentId,
    ProfileNodeIp,
  };
  static constexpr std::array<std::string_view, 23> kColumns = {"name",
                                                                "func_or_class_name",
                                                                "type",
                                                                "job_id",
                                                                "error_type",
                                                                "error_message",
                                                                "actor_id",
                                                                "parent_task_id",
                                                                "node_id",
                                                                "worker_id",
                                                                "language",
                                                                "required_resources",
                                                                "runtime_env_info",
                                                                "placement_group_id",
                                                                "call_site",
                                                                "label_selector",
                                                                "fallback_strategy",
                                                                "actor_repr_name",
                                                                "stdout_file",
                                                                "stderr_file",
                                                                "profile_component_type",
                                                                "profile_component_id",
                                                                "profile_node_ip"};
};

struct TaskNumber {
  enum Field : std::uint8_t {
    WorkerPid,
    DebuggerPaused,
    StdoutStart,
    StdoutEnd,
    StderrStart,
    StderrEnd
  };
  static constexpr std::array<std::string_view, 6> kColumns = {"worker_pid",   "is_debugger_paused",
                                                               "stdout_start", "stdout_end",
                                                               "stderr_start", "stderr_end"};
};
using TaskNumbers = std::array<std::optional<std::int64_t>, TaskNumber::kColumns.size()>;

struct ProfileSpan {
  std::string name;
  std::string extra_json;
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
};

enum class TaskSource : std::uint8_t {
  Gcs,
  Pushed,
  // Our own conclusion that the task died with its worker, node or job. A reported end replaces it.
  Inferred,
  // A worker's word that it had no room for some of the attempt's events.
  Dropped,
};

// Some or all of what is known about one attempt. Updates merge, in any order.
struct TaskUpdate {
  std::string task_id;  // bytes
  std::int32_t attempt = 0;
  TaskSource source = TaskSource::Gcs;
  std::array<std::optional<std::string>, TaskText::kColumns.size()> text;
  TaskNumbers number;
  Transitions transitions{};
  std::vector<ProfileSpan> spans;
};

// The GCS fails the unfinished tasks of a dead worker or an ended job itself, in these words.
inline bool is_failed_by_the_gcs(std::string_view error_message) {
  return error_message.starts_with("Job finishes (") ||
         error_message.starts_with("Worker running the task (");
}

}  // namespace rayscope
