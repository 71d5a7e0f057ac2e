// The columns of processes and their stacks.
#include "model/common_columns.h"

namespace rayscope::catalog {

using namespace column_flags;
using enum ColumnType;

ResourceSpec processes() {
  ResourceSpec spec{
      .resource = Resource::Processes,
      .name = "processes",
      .singular = "process",
      .python_class = "ProcessState",
      .help = "A worker, driver or Ray daemon, or a child of one, with its latest figures.",
      .id_column = "process_id",
      .id_length = 16,
      .key_columns = {"process_id"},
      .state_column = "state",
      .summary_column = "kind",
      .created_column = "start_time_ms",
      .started_column = "start_time_ms",
      .ended_column = "end_time_ms",
      .table_columns = {"pid", "kind", "name", "state", "cpu_percent", "memory", "threads",
                        "open_files", "age_ms", "actor_id", "job_id", "node_id"},
      .aliases = {{"class", "class_name"}, {"type", "kind"}, {"fds", "open_files"}},
      .columns = {
          id("process_id", Resource::Processes, "An id that, unlike a pid, is never used again."),
          {"pid", Int, "Its process id."},
          id("node_id", Resource::Nodes, "Its node."),
          {"kind", Enum, "What it is to Ray.", 0, {"WORKER", "DRIVER", "DAEMON", "CHILD"}},
          {"name", Text, "What it runs: a task, an actor, IDLE, a script or a program."},
          {"state", Enum, "Whether it has ended.", 0, {"ALIVE", "DEAD"}},
          {"cpu_percent", Int, "Its CPU use over the last few seconds; 100 is one core."},
          {"memory", Bytes, "Its resident memory, without the object store and mapped files."},
          {"threads", Int, "Its threads."},
          {"open_files", Int, "Its open descriptors."},
          {"open_files_limit", Int, "How many it may have."},
          {"read_rate", Bytes, "Bytes a second that it reads from files and pipes."},
          {"write_rate", Bytes, "Bytes a second that it writes to them."},
          {"gpu_percent", Int, "Its GPU use, or that of its devices if the driver gives no more."},
          {"gpu_memory", Bytes, "Its GPU memory."},
          id("worker_id", Resource::Workers, "The worker that it is, or descends from."),
          id("actor_id", Resource::Actors, "That worker's actor."),
          {"class_name", Text, "That actor's class."},
          id("job_id", Resource::Jobs, "That worker's job."),
          {"parent_pid", Int, "Its parent's process id.", kDetail},
          {"root_pid", Int, "For a child, the worker, driver or daemon above it.", kDetail},
          {"command", Text, "Its command line, for a driver or child.", kDetail},
          {"run_state", Text, "The kernel's letter for it: R, S, D, or T if stopped.", kDetail},
          {"cpu_time_ms", Duration, "The CPU time that it has used.", kDetail},
          {"children_cpu_time_ms", Duration, "The CPU time of its children that have ended.",
           kDetail},
          {"sustained_cpu_percent", Int, "The CPU use that it has kept up for 30 s.", kDetail},
          {"shared_memory", Bytes, "Its resident pages of the object store and files.", kDetail},
          {"read_bytes", Bytes, "All that it has read.", kDetail},
          {"written_bytes", Bytes, "All that it has written.", kDetail},
          {"thread_limit", Int, "The nearest limit on threads, which others may share.", kDetail},
          {"threads_left", Int, "How many more threads that limit allows.", kDetail},
          {"open_file_kinds", Object, "Its descriptors by kind, if it has many.", kDetail},
          {"peak_cpu_percent", Int, "The highest cpu_percent that was measured.", kDetail},
          {"peak_memory", Bytes, "The most memory that was measured.", kDetail},
          {"peak_threads", Int, "The most threads that were measured.", kDetail},
          {"peak_open_files", Int, "The most descriptors that were measured.", kDetail},
          {"peak_gpu_memory", Bytes, "The most GPU memory that was measured.", kDetail},
          {"growth", Object, "How memory, threads and open_files have risen, if they have.",
           kDetail},
          {"quiet_since_ms", Time, "Since when it has used next to no CPU time and I/O.", kDetail},
          {"gpu_quiet_since_ms", Time, "Since when it has used no GPU time.", kDetail},
          {"sampled_ms", Time, "When these figures were read.", kDetail},
          {"start_time_ms", Time, "When it started.", kDetail},
          {"end_time_ms", Time, "When it was found to have ended.", kDetail},
          live("Whether it has not ended."),
          age(),
          duration(),
      }};
  for (Column& column : spec.columns) column.flags |= kNotInRay;
  return spec;
}

ResourceSpec stacks() {
  return {.resource = Resource::Stacks,
          .name = "stacks",
          .singular = "stack",
          .key_columns = {"node_id", "pid"},
          .columns = {id("node_id", Resource::Nodes, "The process's node."),
                      {"pid", Int, "Its process id."},
                      {"taken_ms", Time, "When it was looked at."},
                      {"is_measured", Bool, "Whether its threads were compared over time."},
                      {"problem", Text, "Why it could not be looked at."},
                      {"threads", Array, "Each Python thread, with its frames."}}};
}

ResourceSpec with_process_figures(ResourceSpec spec) {
  constexpr unsigned kFlags = kExtra | kComputed | kOfProcess;
  spec.columns.insert(
      spec.columns.end(),
      {{"cpu_percent", Int, "The CPU use of its process and that one's children.", kFlags},
       {"memory", Bytes, "Their memory.", kFlags},
       {"threads", Int, "Their threads.", kFlags},
       {"read_rate", Bytes, "Bytes a second that they read.", kFlags},
       {"write_rate", Bytes, "Bytes a second that they write.", kFlags},
       {"gpu_percent", Int, "Their GPU use.", kFlags},
       {"gpu_memory", Bytes, "Their GPU memory.", kFlags},
       {"open_files", Int, "The open descriptors of its process alone.", kFlags},
       {"open_files_limit", Int, "How many that process may have.", kFlags},
       {"peak_memory", Bytes, "The most memory that this process was measured to have.", kFlags}});
  return spec;
}

}  // namespace rayscope::catalog
