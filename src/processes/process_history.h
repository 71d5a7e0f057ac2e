#pragma once

#include <deque>
#include <map>

#include "model/column.h"
#include "processes/growth.h"

namespace rayscope {

// One reading of a process. Figures that could not be read are empty.
struct ProcessReading {
  using Count = std::optional<std::int64_t>;

  int pid = 0;
  std::int64_t start_mark = 0;  // differs between processes that have had this pid
  std::int64_t start_ms = 0;
  std::string_view kind;  // as in Resource::Processes
  std::string name;
  std::string command;
  Count parent_pid;
  Count root_pid;
  char run_state = 0;
  double cpu_seconds = 0;
  double ended_children_cpu_seconds = 0;
  std::optional<double> collector_cpu_seconds;  // the part spent on collecting garbage for Ray
  Count reported_cpu_percent;                   // stands in until there is a second reading
  std::int64_t memory = 0;
  Count shared_memory;  // if it is not known, `memory` includes it
  Count threads;
  Count thread_limit;
  Count threads_left;
  Count open_files;
  Count open_files_limit;
  std::string open_file_kinds;  // a JSON object, or empty
  Count read_bytes;
  Count written_bytes;
  Count gpu_percent;
  Count gpu_memory;
};

// Turns the readings of one node's processes into rows of Resource::Processes, with their rates,
// peaks and growth.
class ProcessHistory {
 public:
  explicit ProcessHistory(std::string node_id) : node_id_(std::move(node_id)) {}

  // A known process that is not among the readings has ended.
  void add(std::int64_t now_ms, std::vector<ProcessReading> readings);
  // The live processes, and those that ended in the last few minutes.
  std::vector<Row> rows() const;

 private:
  struct Totals {
    std::int64_t time_ms = 0;
    double cpu_seconds = 0;
    double ended_children_cpu_seconds = 0;
    double collector_cpu_seconds = 0;
    double read_bytes = 0;
    double written_bytes = 0;
  };
  struct Tracked {
    ProcessReading latest;
    std::deque<Totals> totals;
    FigureHistory memory;
    FigureHistory threads;
    FigureHistory open_files;
    std::map<std::string_view, std::int64_t> peaks;  // by column
    double collector_cpu_seconds = 0;                // as far as it was seen to rise
    std::int64_t quiet_since_ms = 0;
    std::int64_t gpu_quiet_since_ms = 0;

    void add(std::int64_t now_ms, ProcessReading reading);
    // Per second, over about `span_ms` that ended `ago_ms` before the latest reading.
    std::optional<double> rate(double Totals::* total, std::int64_t span_ms,
                               std::int64_t ago_ms = 0) const;
    Row row(const std::string& node_id, std::int64_t end_ms) const;
  };

  const std::string node_id_;
  std::map<std::pair<int, std::int64_t>, Tracked> live_;
  std::deque<std::pair<std::int64_t, Row>> ended_;  // with the time of each end
};

}  // namespace rayscope
