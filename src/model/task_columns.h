#pragma once

// The one declaration of each task column. The catalog, TaskUpdate, the store's table and its
// statements are all generated from this list. To add a column, add a line here and set the field
// in the decoders (ray/tasks). Older recordings read the new column as null.
//
//   TEXT(Field, column...)    is stored as a shared text, and set as update.text[TaskText::Field].
//   NUMBER(Field, column...)  is stored as an integer, and set as update.number[TaskNumber::Field].
//   DERIVED(column...)        is the task's key, or is computed from other data in store/schema.cc.
//
// `column...` are the members of a Column. Answers list the columns in this order, which is Ray's.
// The store addresses them by name, so lines may be reordered.

// clang-format off
#define RAYSCOPE_TASK_COLUMNS(TEXT, NUMBER, DERIVED) \
  DERIVED("task_id", Id, "The task's id, which its attempts share.", 0, {}, Resource::Tasks) \
  DERIVED("attempt_number", Int, "0 for the first attempt.") \
  TEXT(Name, "name", Text, "The name it was given, or else its function's.") \
  DERIVED("state", Enum, "The furthest state it has reached.", 0, task_states()) \
  TEXT(JobId, "job_id", Id, "The job it belongs to.", 0, {}, Resource::Jobs) \
  TEXT(ActorId, "actor_id", Id, "The actor it creates or runs on.", 0, {}, Resource::Actors) \
  TEXT(Type, "type", Enum, "The kind of task.", 0, \
       {"NORMAL_TASK", "ACTOR_CREATION_TASK", "ACTOR_TASK", "DRIVER_TASK"}) \
  TEXT(Function, "func_or_class_name", Text, "Its function, or Class.method.") \
  TEXT(ParentTaskId, "parent_task_id", Id, "The task that submitted it.", 0, {}, Resource::Tasks) \
  TEXT(NodeId, "node_id", Id, "The node it was sent to.", 0, {}, Resource::Nodes) \
  TEXT(WorkerId, "worker_id", Id, "The worker it was sent to.", 0, {}, Resource::Workers) \
  NUMBER(WorkerPid, "worker_pid", Int, "That worker's process id.") \
  TEXT(ErrorType, "error_type", Text, "Why it failed, such as TASK_EXECUTION_EXCEPTION.") \
  TEXT(Language, "language", Enum, "The language of its function.", kDetail, \
       {"PYTHON", "JAVA", "CPP"}) \
  TEXT(RequiredResources, "required_resources", Object, "The resources it asks for.", kDetail) \
  TEXT(RuntimeEnvInfo, "runtime_env_info", Object, "Its runtime environment.", kDetail) \
  TEXT(PlacementGroupId, "placement_group_id", Id, "Its placement group.", kDetail, {}, \
       Resource::PlacementGroups) \
  DERIVED("events", Array, "Each state it entered, with the time.", kDetail) \
  DERIVED("profiling_data", Object, "Timed spans that its worker recorded.", kDetail) \
  DERIVED("creation_time_ms", Time, "When it was submitted.", kDetail | kRayFloat) \
  DERIVED("start_time_ms", Time, "When it began to run.", kDetail | kRayFloat) \
  DERIVED("end_time_ms", Time, "When it finished or failed.", kDetail | kRayFloat) \
  DERIVED("task_log_info", Object, "The files and offsets of its output.", kDetail) \
  TEXT(ErrorMessage, "error_message", Text, "The error, with its traceback.", kDetail) \
  NUMBER(DebuggerPaused, "is_debugger_paused", Bool, "Whether it waits in a debugger.", kDetail) \
  TEXT(CallSite, "call_site", Text, "Where it was submitted, if Ray records that.", kDetail) \
  TEXT(LabelSelector, "label_selector", Object, "The node labels it asks for.", kDetail) \
  TEXT(FallbackStrategy, "fallback_strategy", Object, "Label selectors to try next.", kDetail) \
  DERIVED("exception_type", Text, "The class of what it raised, or `(cut)` if Ray cut that off.", \
          kExtra | kComputed) \
  DERIVED("exception_site", Text, "The file, line and function where that was raised.", \
          kExtra | kComputed) \
  DERIVED("whole_traceback", Text, "Its worker's traceback, if error_message has only the end.", \
          kExtra | kComputed) \
  DERIVED("retried", Bool, "Whether it failed, and a later attempt followed.", kExtra | kComputed) \
  DERIVED("superseded", Bool, "Whether a later attempt of the task is listed.", \
          kExtra | kComputed) \
  TEXT(ActorReprName, "actor_repr_name", Text, "Its actor's __repr__, for its name.", kInternal) \
  TEXT(StdoutFile, "stdout_file", Text, "Part of task_log_info.", kInternal) \
  TEXT(StderrFile, "stderr_file", Text, "Part of task_log_info.", kInternal) \
  NUMBER(StdoutStart, "stdout_start", Int, "Part of task_log_info.", kInternal) \
  NUMBER(StdoutEnd, "stdout_end", Int, "Part of task_log_info.", kInternal) \
  NUMBER(StderrStart, "stderr_start", Int, "Part of task_log_info.", kInternal) \
  NUMBER(StderrEnd, "stderr_end", Int, "Part of task_log_info.", kInternal) \
  TEXT(ProfileComponentType, "profile_component_type", Text, "Part of profiling_data.", kInternal) \
  TEXT(ProfileComponentId, "profile_component_id", Id, "Part of profiling_data.", kInternal) \
  TEXT(ProfileNodeIp, "profile_node_ip", Text, "Part of profiling_data.", kInternal)
// clang-format on

// Arguments for RAYSCOPE_TASK_COLUMNS, which each pick one part of a line.
#define RAYSCOPE_SKIP(...)
#define RAYSCOPE_FIELD(field, ...) field,
#define RAYSCOPE_NAME(field, name, ...) name,
