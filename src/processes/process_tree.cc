#include "processes/process_tree.h"

#include <dirent.h>

#include <memory>

#include "base/counters.h"
#include "base/format.h"
#include "base/text.h"
#include "processes/process_names.h"

namespace rayscope {
namespace {

constexpr std::size_t kMaxMembers = 10'000;
constexpr int kDeepestDescent = 64;
// A process that is first seen between fork and exec still has its parent's command.
constexpr int kReadsOfEachProcess = 2;

LossCounter unread_processes("processes_over_node_bound",
                             "Readings of processes that were skipped, past the bound for a node.");

}  // namespace

void ProcessTree::list_processes() {
  std::map<int, Known> present;
  const std::unique_ptr<DIR, int (*)(DIR*)> proc(opendir(roots_.proc.c_str()), closedir);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream
  while (const dirent* entry = proc ? readdir(proc.get()) : nullptr) {
    const int pid = static_cast<int>(parse_int(entry->d_name).value_or(0));
    if (pid <= 0) continue;
    present.insert(known_.extract(pid));
    Known& known = present[pid];
    if (known.inode == entry->d_ino && known.reads >= kReadsOfEachProcess) continue;
    const std::string folder = fmt::format("{}/{}/", roots_.proc, pid);
    const TaskStat stat = read_task_stat(folder).value_or(TaskStat());
    if (known.reads == 0 || stat.start_ticks != known.start_ticks)
      known = {.start_ticks = stat.start_ticks, .parent_pid = stat.parent_pid};
    const std::vector<std::string> command = read_command(folder);
    known.inode = entry->d_ino;
    ++known.reads;
    known.daemon = daemon_name(command);
    known.names_session = std::ranges::any_of(command, [&](const std::string& word) {
      return word.find(marks_.session_name) != std::string::npos;
    });
  }
  known_ = std::move(present);
}

// Nodes on one machine start theirs with the same command, each just as it starts its raylet.
int ProcessTree::own_log_monitor() const {
  const auto raylet = known_.find(marks_.raylet_pid);
  if (raylet == known_.end()) return 0;
  const auto distance = [&](const auto& entry) {
    const Known& known = entry.second;
    return std::pair(known.daemon != "log_monitor" || !known.names_session,
                     std::abs(known.start_ticks - raylet->second.start_ticks));
  };
  return std::ranges::min_element(known_, {}, distance)->first;
}

ProcessTree::Role ProcessTree::role_of(int pid, int log_monitor, int depth) const {
  const auto found = known_.find(pid);
  if (found == known_.end() || depth > kDeepestDescent) return {};
  const Known& known = found->second;
  if (pid == marks_.raylet_pid) return {"DAEMON", pid};
  if (known.daemon == "raylet") return {};
  if (known.daemon == "log_monitor") return pid == log_monitor ? Role{"DAEMON", pid} : Role();
  if (known.is_driver) return {"DRIVER", pid};
  // A parent is older than its child, or else its pid has gone to another process.
  const auto parent = known_.find(known.parent_pid);
  const bool has_parent = parent != known_.end() && parent->second.start_ticks <= known.start_ticks;
  const Role above = has_parent ? role_of(known.parent_pid, log_monitor, depth + 1) : Role();
  if (!known.daemon.empty()) {
    const bool runs_on_each_node =
        known.daemon.ends_with("agent") || (has_parent && parent->second.daemon == "raylet");
    const bool is_ours =
        above.kind == "DAEMON" || (marks_.is_head && known.names_session && !runs_on_each_node);
    return is_ours ? Role{"DAEMON", pid} : Role();
  }
  const bool is_under_raylet = above.root_pid == marks_.raylet_pid;
  if (known.parent_pid == marks_.raylet_pid || (is_under_raylet && registered_.contains(pid)))
    return {"WORKER", pid};
  if (registered_.contains(pid))  // a shell may stand between the raylet and a worker
    return {above.kind == "WORKER" && !registered_.contains(above.root_pid) ? "WORKER" : "DRIVER",
            pid};
  return above.kind.empty() ? Role() : Role{"CHILD", above.root_pid};
}

std::vector<NodeMember> ProcessTree::read(const std::set<int>& registered) {
  list_processes();
  registered_ = registered;
  const int log_monitor = own_log_monitor();
  std::vector<NodeMember> members;
  for (auto& [pid, known] : known_) {
    const Role role = role_of(pid, log_monitor);
    if (role.kind.empty()) continue;
    // A driver that has disconnected is still followed to its end.
    known.is_driver = role.kind == "DRIVER";
    if (members.size() == kMaxMembers) {
      unread_processes.add();
    } else if (auto stats = read_process(roots_, pid);
               stats && stats->start_ticks == known.start_ticks &&
               stats->resident_bytes > 0) {  // it has no memory if it ended while it was read
      members.push_back({*std::move(stats), role.kind, role.root_pid});
    }
  }
  return members;
}

}  // namespace rayscope
