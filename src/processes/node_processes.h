#pragma once

#include "metrics/accelerators/accelerators.h"
#include "processes/process_history.h"
#include "processes/process_tree.h"

namespace rayscope {

// When the process with these start ticks started, in Unix milliseconds.
std::int64_t start_time_ms(std::int64_t start_ticks);

// Reads all that Resource::Processes holds about this node's processes.
class NodeProcesses {
 public:
  NodeProcesses(HostRoots roots, NodeMarks marks)
      : roots_(std::move(roots)), tree_(roots_, std::move(marks)) {}

  std::vector<ProcessReading> read(const std::set<int>& registered,
                                   const Accelerators& accelerators);

 private:
  struct FileKinds {
    std::int64_t counted_ms = 0;
    std::int64_t open_files = 0;
    std::string json;
  };

  ProcessReading reading_of(const NodeMember& member) const;
  void add_file_kinds(std::vector<ProcessReading>& readings);

  const HostRoots roots_;
  ProcessTree tree_;
  std::map<int, FileKinds> file_kinds_;
};

// Sets the GPU figures of a node's processes.
void add_gpu_use(const std::vector<GpuStats>& gpus, std::vector<ProcessReading>& readings);

}  // namespace rayscope
