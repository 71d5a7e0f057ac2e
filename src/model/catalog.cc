// The columns of the resources that come from Ray, except that tasks' are in task_columns.h. The
// columns that Ray's API also has come first, in Ray's order.
#include <algorithm>

#include "model/common_columns.h"
#include "model/task.h"

namespace rayscope {
namespace {

using namespace catalog;
using namespace column_flags;
using enum ColumnType;

Column job_namespace() {
  return {"ray_namespace", Text, "The namespace of its job.", kExtra | kComputed};
}

std::vector<std::string_view> task_states() {
  return {kTaskStateNames.begin(), kTaskStateNames.end()};
}

ResourceSpec actors() {
  return {.resource = Resource::Actors,
          .name = "actors",
          .singular = "actor",
          .python_class = "ActorState",
          .help = "An actor, alive or dead.",
          .id_column = "actor_id",
          .id_length = 32,
          .key_columns = {"actor_id"},
          .state_column = "state",
          .summary_column = "class_name",
          .created_column = "start_time_ms",
          .started_column = "start_time_ms",
          .ended_column = "end_time_ms",
          .table_columns = {"actor_id", "class_name", "state", "name", "age_ms", "num_restarts",
                            "job_id", "node_id", "pid"},
          .aliases = {{"class", "class_name"}, {"restarts", "num_restarts"}},
          .columns = {
              id("actor_id", Resource::Actors, "The actor's id."),
              {"class_name", Text, "The name of its class."},
              {"state",
               Enum,
               "Where it is in its life.",
               0,
               {"DEPENDENCIES_UNREADY", "PENDING_CREATION", "ALIVE", "RESTARTING", "DEAD"}},
              id("job_id", Resource::Jobs, "The job that created it."),
              {"name", Text, "The name it was given; empty if none."},
              id("node_id", Resource::Nodes, "The node it runs or last ran on."),
              {"pid", Int, "Its process id; 0 before it starts."},
              {"ray_namespace", Text, "The namespace of its name."},
              {"serialized_runtime_env", Text, "Its runtime environment, as JSON text.", kDetail},
              {"required_resources", Object, "The resources it holds while alive.", kDetail},
              {"death_cause", Object, "Why it died.", kDetail},
              {"is_detached", Bool, "Whether it outlives its creator.", kDetail},
              id("placement_group_id", Resource::PlacementGroups, "Its placement group.", kDetail),
              {"repr_name", Text, "What its own __repr__ returns.", kDetail},
              {"num_restarts", Int, "How often it has restarted.", kDetail | kRayQuotes},
              {"num_restarts_due_to_lineage_reconstruction", Int,
               "Restarts made to rebuild lost objects.", kDetail | kRayQuotes},
              {"num_restarts_due_to_node_preemption", Int, "Restarts after its node was preempted.",
               kDetail | kRayQuotes},
              {"call_site", Text, "Where it was created, if Ray records that.", kDetail},
              {"label_selector", Object, "The node labels it asks for.", kDetail},
              {"fallback_strategy", Object, "Label selectors to try next.", kDetail},
              {"max_restarts", Int, "The restarts allowed; -1 for no limit.", kExtra},
              id("worker_id", Resource::Workers, "The worker it runs or last ran in.", kExtra),
              {"previous_workers", Array, "The workers of its earlier lives, if Ray lists them.",
               kExtra},
              {"start_time_ms", Time, "When it first came alive.", kExtra},
              {"end_time_ms", Time, "When it died.", kExtra},
              live("Whether it is not dead."),
              age(),
              duration(),
          }};
}

std::vector<Column> task_columns() {
#define RAYSCOPE_DERIVED(...) Column{__VA_ARGS__},
#define RAYSCOPE_STORED(field, ...) Column{__VA_ARGS__},
  std::vector<Column> columns = {
      RAYSCOPE_TASK_COLUMNS(RAYSCOPE_STORED, RAYSCOPE_STORED, RAYSCOPE_DERIVED)};
#undef RAYSCOPE_STORED
#undef RAYSCOPE_DERIVED
  std::erase_if(columns, [](const Column& column) { return column.has(kInternal); });
  columns.insert(
      columns.end(),
      {job_namespace(), live("Whether it has neither finished nor failed."), age(), duration()});
  return columns;
}

ResourceSpec tasks() {
  return {.resource = Resource::Tasks,
          .name = "tasks",
          .singular = "task",
          .python_class = "TaskState",
          .help = "One attempt of a task, an actor's constructor or an actor's method.",
          .id_column = "task_id",
          .id_length = 48,
          .key_columns = {"task_id", "attempt_number"},
          .state_column = "state",
          .summary_column = "func_or_class_name",
          .created_column = "creation_time_ms",
          .started_column = "start_time_ms",
          .ended_column = "end_time_ms",
          .table_columns = {"task_id", "name", "state", "age_ms", "duration_ms", "error_type",
                            "attempt_number", "job_id", "node_id"},
          .aliases = {{"function", "func_or_class_name"},
                      {"func", "func_or_class_name"},
                      {"func_name", "func_or_class_name"},
                      {"task_name", "name"},
                      {"attempt", "attempt_number"},
                      {"parent", "parent_task_id"},
                      {"exception", "exception_type"},
                      {"pid", "worker_pid"}},
          .columns = task_columns()};
}

ResourceSpec objects() {
  return {.resource = Resource::Objects,
          .name = "objects",
          .singular = "object",
          .python_class = "ObjectState",
          .help = "One process's reference to an object.",
          .id_column = "object_id",
          .id_length = 56,
          .key_columns = {"object_id", "worker_id"},
          .state_column = "task_status",
          .summary_column = "call_site",
          .table_columns = {"object_id", "object_size", "reference_type", "task_status", "pid",
                            "ip", "call_site"},
          .aliases = {{"size", "object_size"}, {"callsite", "call_site"}},
          .columns = {
              id("object_id", Resource::Objects, "The object's id."),
              {"object_size", Bytes, "Its size; -1 if this process does not know it."},
              {"task_status", Enum, "The state of the task that makes it.", 0, task_states()},
              {"attempt_number", Int, "The attempt of that task, from 1."},
              {"reference_type",
               Enum,
               "What keeps it in memory.",
               0,
               {"ACTOR_HANDLE", "PINNED_IN_MEMORY", "LOCAL_REFERENCE", "USED_BY_PENDING_TASK",
                "CAPTURED_IN_OBJECT"}},
              {"call_site", Text, "Where the reference was made, or `disabled`."},
              {"type", Enum, "The kind of process that holds it.", 0, {"WORKER", "DRIVER"}},
              {"pid", Int, "That process's id."},
              {"ip", Text, "That process's address."},
              id("node_id", Resource::Nodes, "That process's node.", kExtra),
              id("worker_id", Resource::Workers, "That process's worker id.", kExtra),
              id("job_id", Resource::Jobs, "The job that made the object.", kExtra),
              job_namespace(),
          }};
}

ResourceSpec nodes() {
  return {.resource = Resource::Nodes,
          .name = "nodes",
          .singular = "node",
          .python_class = "NodeState",
          .help = "A node, alive or dead.",
          .id_column = "node_id",
          .id_length = 56,
          .key_columns = {"node_id"},
          .state_column = "state",
          .summary_column = "state",
          .created_column = "start_time_ms",
          .started_column = "start_time_ms",
          .ended_column = "end_time_ms",
          .table_columns = {"node_id", "node_ip", "state", "is_head_node", "age_ms",
                            "resources_total", "state_message"},
          .aliases = {{"ip", "node_ip"},
                      {"name", "node_name"},
                      {"head", "is_head_node"},
                      {"resources", "resources_total"}},
          .columns = {
              id("node_id", Resource::Nodes, "The node's id."),
              {"node_ip", Text, "Its address."},
              {"is_head_node", Bool, "Whether it is the head."},
              {"state", Enum, "What the GCS holds it for.", 0, {"ALIVE", "DEAD"}},
              {"state_message", Text, "Why it died."},
              {"node_name", Text, "The name it was given, or else its address."},
              {"resources_total", Object, "All the resources it offers."},
              {"labels", Object, "Its labels."},
              {"start_time_ms", Time, "When it joined.", kDetail | kRayZeroIfUnset},
              {"end_time_ms", Time, "When it died.", kDetail | kRayZeroIfUnset},
              {"hostname", Text, "Its host name.", kExtra},
              {"death_reason", Text, "The kind of death, such as UNEXPECTED_TERMINATION.", kExtra},
              live("Whether it is alive."),
              age(),
              duration(),
          }};
}

ResourceSpec workers() {
  return {
      .resource = Resource::Workers,
      .name = "workers",
      .singular = "worker",
      .python_class = "WorkerState",
      .help = "A worker or driver process, alive or dead.",
      .id_column = "worker_id",
      .id_length = 56,
      .key_columns = {"worker_id"},
      .state_column = "is_alive",
      .summary_column = "worker_type",
      .created_column = "start_time_ms",
      .started_column = "start_time_ms",
      .ended_column = "end_time_ms",
      .table_columns = {"worker_id", "worker_type", "is_alive", "pid", "age_ms", "exit_type",
                        "node_id", "ip"},
      .aliases = {{"type", "worker_type"}, {"alive", "is_alive"}},
      .columns = {
          id("worker_id", Resource::Workers, "The worker's id."),
          {"is_alive", Bool, "Whether neither it nor its node has ended."},
          {"worker_type",
           Enum,
           "The kind of process.",
           0,
           {"WORKER", "DRIVER", "SPILL_WORKER", "RESTORE_WORKER"}},
          {"exit_type",
           Enum,
           "How it ended.",
           0,
           {"SYSTEM_ERROR", "INTENDED_SYSTEM_EXIT", "USER_ERROR", "INTENDED_USER_EXIT",
            "NODE_OUT_OF_MEMORY"}},
          id("node_id", Resource::Nodes, "Its node."),
          {"ip", Text, "Its address."},
          {"pid", Int, "Its process id."},
          {"exit_detail", Text, "Why it ended, in words.", kDetail},
          {"worker_launch_time_ms", Time, "When the raylet launched it.", kDetail | kRayMaxIfUnset},
          {"worker_launched_time_ms", Time, "When its Python began to run.",
           kDetail | kRayMaxIfUnset},
          {"start_time_ms", Time, "When it registered.", kDetail | kRayZeroIfUnset},
          {"end_time_ms", Time, "When it ended.", kDetail | kRayZeroIfUnset},
          {"debugger_port", Int, "The port its debugger listens on.", kDetail},
          {"num_paused_threads", Int, "Threads that wait in a debugger.", kDetail},
          live("The same as is_alive."),
          age(),
          duration(),
      }};
}

ResourceSpec placement_groups() {
  return {.resource = Resource::PlacementGroups,
          .name = "placement_groups",
          .singular = "placement group",
          .python_class = "PlacementGroupState",
          .help = "A placement group.",
          .id_column = "placement_group_id",
          .id_length = 36,
          .key_columns = {"placement_group_id"},
          .state_column = "state",
          .summary_column = "state",
          .created_column = "creation_time_ms",
          .table_columns = {"placement_group_id", "name", "state", "strategy", "age_ms",
                            "creator_job_id"},
          .aliases = {{"job", "creator_job_id"}, {"job_id", "creator_job_id"}},
          .columns = {
              id("placement_group_id", Resource::PlacementGroups, "The group's id."),
              {"name", Text, "The name it was given; empty if none."},
              id("creator_job_id", Resource::Jobs, "The job that created it."),
              {"state",
               Enum,
               "Where it is in its life.",
               0,
               {"PENDING", "PREPARED", "CREATED", "REMOVED", "RESCHEDULING"}},
              {"bundles", Array, "Each bundle's resources and node.", kDetail},
              {"is_detached", Bool, "Whether it outlives its creator.", kDetail},
              {"stats", Object, "How its scheduling went.", kDetail},
              {"topology_strategy", Object, "The strategy for each topology label.", kDetail},
              {"topology_assignments", Object, "The value chosen for each such label.", kDetail},
              {"strategy",
               Enum,
               "How its bundles are placed.",
               kExtra,
               {"PACK", "SPREAD", "STRICT_PACK", "STRICT_SPREAD"}},
              {"ray_namespace", Text, "The namespace of its name.", kExtra},
              {"creation_time_ms", Time, "When it was asked for.", kExtra},
              live("Whether it is not removed."),
              age(),
          }};
}

ResourceSpec jobs() {
  return {
      .resource = Resource::Jobs,
      .name = "jobs",
      .singular = "job",
      .python_class = "JobState",
      .help = "A submitted job, or a driver that was started directly.",
      .id_column = "job_id",
      .id_length = 8,
      .key_columns = {"job_id", "submission_id"},
      .state_column = "status",
      .summary_column = "type",
      .created_column = "start_time",
      .started_column = "start_time",
      .ended_column = "end_time",
      .table_columns = {"job_id", "submission_id", "status", "age_ms", "duration_ms", "entrypoint",
                        "type"},
      .columns = {
          id("job_id", Resource::Jobs, "Ray's id for its latest driver; null before one connects."),
          {"submission_id", Text, "The id it was submitted under."},
          {"entrypoint", Text, "Its command."},
          {"type", Enum, "How it was started.", 0, {"SUBMISSION", "DRIVER"}},
          {"status",
           Enum,
           "Where it is in its life.",
           0,
           {"PENDING", "RUNNING", "STOPPED", "SUCCEEDED", "FAILED"}},
          {"message", Text, "More about its status."},
          {"error_type", Text, "Why it failed."},
          {"driver_info", Object, "Its driver's id, address and process id."},
          {"start_time", Time, "When it started.", kDetail},
          {"end_time", Time, "When it ended.", kDetail},
          {"metadata", Object, "The metadata it was given.", kDetail},
          {"runtime_env", Object, "Its runtime environment.", kDetail},
          {"driver_agent_http_address", Text, "The agent on its driver's node.", kDetail},
          id("driver_node_id", Resource::Nodes, "Its driver's node.", kDetail),
          {"driver_exit_code", Int, "Its command's exit code.", kDetail},
          {"ray_namespace", Text, "Its driver's namespace.", kExtra},
          live("Whether it is pending or running."),
          age(),
          duration(),
      }};
}

ResourceSpec runtime_envs() {
  return {.resource = Resource::RuntimeEnvs,
          .name = "runtime_envs",
          .singular = "runtime environment",
          .python_class = "RuntimeEnvState",
          .help = "A runtime environment on one node.",
          .key_columns = {"node_id", "runtime_env"},
          .state_column = "success",
          .summary_column = "node_id",
          .table_columns = {"runtime_env", "success", "creation_time_ms", "ref_cnt", "node_id",
                            "error"},
          .columns = {
              {"runtime_env", Object, "What was asked for."},
              {"success", Bool, "Whether it was set up; null while that goes on."},
              {"creation_time_ms", Duration, "How long its set-up took.", kRayQuotes},
              id("node_id", Resource::Nodes, "Its node."),
              {"ref_cnt", Int, "How many workers and jobs use it.", kDetail | kRayQuotes},
              {"error", Text, "Why its set-up failed.", kDetail},
          }};
}

ResourceSpec cluster_events() {
  return {.resource = Resource::ClusterEvents,
          .name = "cluster_events",
          .singular = "cluster event",
          .python_class = "ClusterEventState",
          .help = "Something that a Ray process wrote to its event log.",
          .id_column = "event_id",
          .key_columns = {"event_id"},
          .state_column = "severity",
          .summary_column = "source_type",
          .created_column = "time_ms",
          .table_columns = {"age_ms", "severity", "source_type", "message", "node_id"},
          .aliases = {{"source", "source_type"}},
          .columns = {
              {"severity",
               Enum,
               "How grave it is.",
               0,
               {"TRACE", "DEBUG", "INFO", "WARNING", "ERROR", "FATAL"}},
              {"time", Text, "When it happened, in the server's time zone."},
              {"source_type", Text, "What wrote it, such as GCS, RAYLET or AUTOSCALER."},
              {"message", Text, "What happened."},
              {"event_id", Text, "The event's id."},
              {"custom_fields", Object, "Further facts from its writer.", kDetail},
              {"label", Text, "Its writer's name for this kind of event.", kExtra},
              id("node_id", Resource::Nodes, "The node whose log holds it.", kExtra),
              {"time_ms", Time, "When it happened.", kExtra},
              age(),
          }};
}

ResourceSpec drivers() {
  return {.resource = Resource::Drivers,
          .name = "drivers",
          .singular = "driver",
          .key_columns = {"job_id"},
          .columns = {
              id("job_id", Resource::Jobs, "Ray's id for the driver."),
              {"ray_namespace", Text, "Its namespace."},
              {"end_time_ms", Time, "When it ended."},
          }};
}

// A resource with one row for each node.
ResourceSpec of_node(Resource resource, std::string_view name, std::string_view singular,
                     std::vector<Column> columns) {
  columns.insert(columns.begin(), id("node_id", Resource::Nodes, "The node."));
  return {.resource = resource,
          .name = name,
          .singular = singular,
          .key_columns = {"node_id"},
          .columns = std::move(columns)};
}

ResourceSpec node_usage() {
  return of_node(
      Resource::NodeUsage, "usage_figures", "usage figure",
      {{"total", Object, "Its resources, with those that stand for placement groups."},
       {"available", Object, "What is free of them."},
       {"demand", Array, "The requests that wait on it, by shape."},
       {"holders", Array, "The workers that hold resources; null if they did not answer."},
       {"worker_jobs", Object, "The job of each worker that has one, by the worker's id."},
       {"store_used", Bytes, "Bytes in its object store."},
       {"store_capacity", Bytes, "The size of that store."},
       {"store_on_disk", Bytes, "Bytes that a full store had to put on disk."},
       {"spilled_bytes", Bytes, "Bytes spilled since the node started."},
       {"spilled_objects", Int, "Objects spilled since then."}});
}

ResourceSpec node_health() {
  return of_node(Resource::NodeHealth, "probes", "probe",
                 {{"status", Text, "OK, REFUSED, TIMED_OUT or FAILED."},
                  {"detail", Text, "What that means."},
                  {"since_ms", Time, "When a probe first had this result."}});
}

ResourceSpec node_vitals() {
  return of_node(Resource::NodeVitals, "vitals", "vital",
                 {{"metrics_problem", Text, "Why it exports no metrics; empty if it does."},
                  {"cpu_percent", Int, "Its CPU use."},
                  {"memory_used", Bytes, "Its memory in use."},
                  {"memory_total", Bytes, "All its memory."},
                  {"memory_limit", Bytes, "The use at which Ray starts to kill workers."},
                  {"disk_used", Bytes, "Bytes used on its disk."},
                  {"disk_free", Bytes, "Bytes free there."},
                  {"gpu_percent", Int, "The mean use of its GPUs."},
                  {"gpu_memory_used", Bytes, "Their memory in use."},
                  {"gpu_memory_total", Bytes, "All their memory."}});
}

ResourceSpec autoscaler() {
  return {.resource = Resource::Autoscaler,
          .name = "autoscalers",
          .singular = "autoscaler",
          .columns = {{"node_types", Object, "The resources of each kind of node that it may add."},
                      {"refused", Array, "The requests that it has called infeasible."},
                      {"launching", Int, "Nodes that it is adding."}}};
}

// Adds what is needed to show, in an ended recording, the rows that were still live.
ResourceSpec interruptible(ResourceSpec spec) {
  Column& state = spec.columns[spec.index_of(spec.column(spec.state_column))];
  if (state.type == Enum) {
    Column last_state{"last_state", Enum, "As its state, but never INTERRUPTED.",
                      kExtra | kComputed, state.values};
    state.values.push_back(kInterrupted);
    spec.columns.push_back(std::move(last_state));
  }
  spec.columns.push_back(
      {"last_seen_ms", Time, "In a recording, when it was last seen live.", kExtra | kComputed});
  return spec;
}

}  // namespace

std::span<const ResourceSpec> all_resources() {
  static const std::vector<ResourceSpec> kSpecs = [] {
    std::vector specs = {interruptible(with_process_figures(actors())),
                         interruptible(with_process_figures(tasks())),
                         objects(),
                         interruptible(nodes()),
                         interruptible(with_process_figures(workers())),
                         interruptible(placement_groups()),
                         interruptible(jobs()),
                         runtime_envs(),
                         cluster_events(),
                         interruptible(processes()),
                         interruptible(findings()),
                         stacks(),
                         finding_reports(),
                         checks(),
                         drivers(),
                         node_usage(),
                         node_health(),
                         node_vitals(),
                         autoscaler()};
    for (ResourceSpec& spec : library_specs()) specs.push_back(interruptible(std::move(spec)));
    specs.push_back(metrics());
    std::ranges::stable_partition(specs, &ResourceSpec::is_served);
    return specs;
  }();
  return kSpecs;
}

}  // namespace rayscope
