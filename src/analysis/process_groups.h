#pragma once

#include "state/state_service.h"

namespace rayscope {

inline constexpr std::array<std::string_view, 5> kProcessGroupings = {"actor", "class", "job",
                                                                      "node", "process"};
// The columns of Resource::Processes that add up.
inline constexpr std::array<std::string_view, 8> kSummedFigures = {
    "cpu_percent", "memory",     "threads",     "open_files",
    "read_rate",   "write_rate", "gpu_percent", "gpu_memory"};

struct ProcessGroup {
  std::string name;
  // Each is empty, or 0, unless all the group's processes share it. Children count as their root.
  std::string actor_id;
  std::string job_id;
  std::string node_id;
  std::int64_t pid = 0;
  std::int64_t processes = 0;
  std::array<std::optional<std::int64_t>, kSummedFigures.size()> figures;
};

// Adds up the live processes that match. `by` is one of kProcessGroupings, and the groups come in
// descending order of the figure `sort`.
Result<Answer<std::vector<ProcessGroup>>> group_processes(StateService& state, Selection processes,
                                                          std::string_view by,
                                                          std::string_view sort, Deadline deadline);

}  // namespace rayscope
