#pragma once

#include <unordered_map>

#include "analysis/report/job_tasks.h"

namespace rayscope {

// Compares what the job's functions and actors reserved with what their processes used. A process
// is measured only every few seconds, so a measurement counts for a function only if that function
// took most of the time in which the worker was busy.
class UseOfResources {
 public:
  UseOfResources(StateView& view, const JobTasks& tasks, JobReport& report);

  void add(const JobTask& task);
  // Sets the report's `reserved`.
  void fill_in();

 private:
  // What a worker and its children used in one period.
  struct Measurement {
    Period period;
    double cpu_ms = 0;
    double memory = 0;
    std::optional<double> gpu_percent;
    double gpu_memory = 0;
    std::map<std::size_t, std::int64_t> busy_ms;  // by work
  };
  struct Worker {
    Measurement whole_life;
    std::vector<Measurement> samples;  // oldest first
    double ended_children_cpu_ms = 0;
  };
  class Tally;

  void read_processes();
  void add_classes();
  void finish(Reserved reserved, const Tally& samples, const Tally& whole_lives);

  StateView& view_;
  const JobTasks& tasks_;
  JobReport& report_;
  std::unordered_map<std::string, Worker> workers_;  // by id
  boost::unordered_flat_map<TextId, Worker*> by_text_;
};

}  // namespace rayscope
