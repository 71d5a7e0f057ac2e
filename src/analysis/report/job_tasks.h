#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <span>

#include "analysis/report/job_report.h"
#include "model/library.h"

namespace rayscope {

// The most that a request takes of any one resource of the cluster, as a fraction. A request for
// neither CPUs nor GPUs counts as one CPU, because its code still runs on one.
double share_of_cluster(const Amounts& request, const Amounts& cluster);
// Whether a runtime environment has anything that takes time to install.
bool needs_setting_up(const Json& runtime_env);

// The span in which a task ran the user's function, in Unix milliseconds.
struct OwnCode {
  double from_ms = 0;
  double to_ms = 0;
};
// `task` must have the column profiling_data.
std::optional<OwnCode> own_code_of(const Record& task);

// Those that ran in the report's period: the live ones, and the ended ones.
std::array<Selection, 2> tasks_of_other_jobs(const JobReport& report);

// An actor of any job, as far as the report needs it.
struct ActorLife {
  std::string class_name;
  std::string job_id;
  std::string worker_id;
  Amounts request;
  Period life;
};

// A time in which no node was large enough for a request.
struct Shortage {
  Period period;
  std::string_view lost_node_id;  // the node whose end began it, if any
};

// One attempt, with the times that the report needs. One that is still live ends at the present.
struct JobTask {
  const TaskRun& run;
  std::size_t work = 0;
  double share = 0;
  std::span<const Shortage> shortages;  // of its request, oldest first
  Period ready;                         // it had its arguments, and waited to run
  Period running;
  // The part of `running` in which it only waited for the tasks that it had submitted.
  Period blocked;

  // Calls `visit` with each shortage that it waited through, cut to `ready`.
  template <typename Visit>
  void for_each_shortage(const Visit& visit) const {
    const auto end_of = [](const Shortage& one) { return one.period.to; };
    for (auto one = std::ranges::upper_bound(shortages, ready.from, {}, end_of);
         one != shortages.end() && one->period.from < ready.to; ++one) {
      visit(Shortage{{std::max(ready.from, one->period.from), std::min(ready.to, one->period.to)},
                     one->lost_node_id});
    }
  }

  // Calls `visit` with the parts of `running` before and after `blocked`.
  template <typename Visit>
  void for_each_working_period(const Visit& visit) const {
    if (blocked.length() <= 0) return visit(running);
    visit(Period{running.from, blocked.from});
    visit(Period{blocked.to, running.to});
  }
};

// The first task that ran somewhere.
struct FirstUse {
  std::int64_t earliest_ready_ms = 0;
  std::int64_t started_ms = 0;
  TextId worker = 0;  // or its actor, because Ray names no worker for a constructor
  std::int64_t position = 0;
};

// The tasks of one job, grouped by what they do. It reads them from the store for every scan, so
// its memory does not grow with their number.
class JobTasks {
 public:
  // Reads the tasks once, and fills in the report's `work`, but for its times.
  // The report's job, period and cluster must be set.
  JobTasks(StateView& view, JobReport& report);

  void scan(const std::function<void(const JobTask&)>& visit);
  // Call this once with each task of a scan.
  void add_times(const JobTask& task);
  // Visits the tasks of other jobs that ran in the job's period, with their shares.
  void scan_others(const std::function<void(const TaskRun&, Period, double share)>& visit);

  const std::map<std::string, ActorLife>& actors() const { return actors_; }  // by id
  const boost::unordered_flat_map<TextId, FirstUse>& workers() const { return workers_; }
  // By runtime environment and node, for the environments that need setting up.
  const std::map<std::pair<TextId, TextId>, FirstUse>& environments() const {
    return environments_;
  }
  std::string worker_id_of(const FirstUse& first) const;
  // These are 0 if there is no such task.
  std::int64_t driver_start_ms() const { return driver_start_ms_; }
  std::int64_t first_finish_ms() const { return first_finish_ms_; }
  bool has_too_many_parents() const { return has_too_many_parents_; }

 private:
  static constexpr std::size_t kBookkeeping = SIZE_MAX;  // in place of a work's index

  struct Function {
    std::optional<std::size_t> work;  // if it is bookkeeping, or its tasks have too many names
    boost::unordered_flat_map<TextId, std::size_t> by_name;  // otherwise
  };
  struct RecentWork {
    TextId function = -1;
    TextId name = 0;
    std::size_t work = 0;
  };
  struct Request {
    Amounts amounts;
    double share = 0;
    std::vector<Shortage> shortages;
  };
  struct FirstCall {
    std::int64_t sent_ms = INT64_MAX;
    TextId worker = 0;
  };
  struct Children {
    Period outstanding{INT64_MAX, 0};
    double lifetimes_ms = 0;
  };

  void read_actors();
  void read_names();
  void read_warm_ups();
  void add(const TaskRun& run);
  void note_first_uses(const TaskRun& run);
  std::size_t work_of(const TaskRun& run);
  std::size_t find_work(const TaskRun& run);
  std::size_t first_work_of(const TaskRun& run);
  std::size_t work_of_function(const TaskRun& run);
  std::size_t work_named(const std::string& name, const TaskRun& run);
  const Request& request_of(const TaskRun& run);  // valid until the next call
  void note_call(const TaskRun& run);
  bool had_arguments_before(const TaskRun& run) const;
  Period running_period(const TaskRun& run) const;

  StateView& view_;
  JobReport& report_;
  Selection tasks_;
  std::map<std::string, ActorLife> actors_;
  Bookkeeping bookkeeping_;
  std::set<std::string> operators_;
  std::set<std::string> functions_of_many_names_;
  boost::unordered_flat_map<TextId, Function> functions_;
  std::array<RecentWork, 256> recent_works_;  // by the low bits of the name
  std::map<std::string, std::size_t> work_by_name_;
  boost::unordered_flat_map<TextId, Request> requests_;  // by resources or by actor
  boost::unordered_flat_map<TextId, Children> by_parent_;
  boost::unordered_flat_map<std::uint64_t, Period> blocked_;  // by the hash of a parent's id
  // When the first attempt of a call that was retried had its arguments, by the hash of its id.
  boost::unordered_flat_map<std::uint64_t, std::int64_t> retried_calls_;
  boost::unordered_flat_map<TextId, FirstCall> first_calls_;  // by actor
  boost::unordered_flat_map<TextId, FirstUse> workers_;
  boost::unordered_flat_map<std::int64_t, std::int64_t> warm_starts_ms_;  // by position
  boost::unordered_flat_map<TextId, bool> needs_setting_up_;
  std::map<std::pair<TextId, TextId>, FirstUse> environments_;
  std::int64_t driver_start_ms_ = 0;
  std::int64_t first_finish_ms_ = 0;
  bool has_too_many_parents_ = false;
};

}  // namespace rayscope
