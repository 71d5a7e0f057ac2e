#pragma once

#include <list>

#include "archive/history_folder.h"
#include "base/outage_log.h"
#include "base/periodic.h"
#include "server/head/head_logs.h"
#include "server/push_receiver.h"
#include "server/recording/log_puller.h"
#include "server/watch/watch.h"

namespace rayscope {

struct BackgroundJobOptions {
  bool agents_push = false;
  bool tasks_are_pushed = false;
  bool sweeps_history_folder = false;
  HistorySettings history;
  std::string log_folder;  // the head's, if the server runs on it
  std::string notify_url;
};

// Runs the doctor, sampling, log pulls, outcome inference and retention on timers, for one cluster.
class BackgroundJobs {
 public:
  BackgroundJobs(LiveCluster& cluster, BackgroundJobOptions options);

  PushReceiver& receiver() { return receiver_; }
  // Writes the last data to the recording. Call it just before the server exits.
  void close();

 private:
  // Runs `job` repeatedly, pausing for at least `pause`, and for longer if the job is slow. For a
  // job that calls every node, the pause is instead `pause_per_node` for each live node, if that is
  // longer.
  void repeat(std::string_view what, Millis pause, std::function<Status()> job,
              Millis pause_per_node = 0ms);

  std::int64_t live_nodes();
  Status save_last_seen();
  Status choose_task_source();
  Clock::duration check_cluster();
  Clock::duration follow_libraries();
  Status sample_nodes_unless_checked();
  Status save_samples(const Usage& usage);
  Status sample_objects();
  Status read_what_is_not_pushed();
  Status keep_within_bounds();

  LiveCluster& cluster_;
  const BackgroundJobOptions options_;
  PushReceiver receiver_;
  LogPuller log_puller_;
  std::optional<HeadLogs> head_logs_;
  Watch watch_;
  OutageLog library_outage_{"follow Ray's libraries"};
  OutageLog check_outage_{"check the cluster"};
  std::atomic<Clock::time_point> nodes_sampled_at_ = Clock::now();
  std::atomic<std::int64_t> processes_sampled_ms_ = 0;
  std::int64_t pull_rounds_ = 0;
  Clock::time_point swept_at_;
  std::list<Periodic> jobs_;
};

}  // namespace rayscope
