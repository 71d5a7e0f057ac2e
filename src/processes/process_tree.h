#pragma once

#include <map>
#include <set>

#include "metrics/host/processes.h"

namespace rayscope {

// What tells this node's processes from others on the machine, which may run several nodes.
struct NodeMarks {
  int raylet_pid = 0;
  bool is_head = false;
  std::string session_name;
};

struct NodeMember {
  ProcessStats stats;
  std::string_view kind;  // as in Resource::Processes
  int root_pid = 0;       // for a child, its nearest ancestor that is not one
};

// Finds the processes of one Ray node in /proc. Other processes are read only when they are new.
class ProcessTree {
 public:
  ProcessTree(HostRoots roots, NodeMarks marks)
      : roots_(std::move(roots)), marks_(std::move(marks)) {}

  // `registered` are the pids that the raylet lists. They are how drivers are found.
  std::vector<NodeMember> read(const std::set<int>& registered);

 private:
  struct Known {
    std::uint64_t inode = 0;  // of its folder; a new one may mean that the pid was used again
    std::int64_t start_ticks = 0;
    int parent_pid = 0;  // the first that was seen, so that an orphan keeps its place
    int reads = 0;
    std::string_view daemon;
    bool names_session = false;
    bool is_driver = false;
  };
  struct Role {
    std::string_view kind;  // empty if it is not this node's
    int root_pid = 0;
  };

  void list_processes();
  int own_log_monitor() const;
  Role role_of(int pid, int log_monitor, int depth = 0) const;

  const HostRoots roots_;
  const NodeMarks marks_;
  std::map<int, Known> known_;
  std::set<int> registered_;
};

}  // namespace rayscope
