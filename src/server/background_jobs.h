#pragma once

#include <list>

#include "base/outage_log.h"
#include "base/periodic.h"
#include "server/head/head_logs.h"
#include "server/push_receiver.h"
#include "server/recording/history_folder.h"
#include "server/recording/log_puller.h"

namespace rayscope {

struct BackgroundJobOptions {
  bool agents_push = false;
  bool tasks_are_pushed = false;
  bool sweeps_history_folder = false;
  HistorySettings history;
  std::string log_folder;  // the head's, if the server runs on it
};

// The work that goes on for a cluster with nobody asking.
class BackgroundJobs {
 public:
  BackgroundJobs(LiveCluster& cluster, BackgroundJobOptions options);

  PushReceiver& receiver() { return receiver_; }
  // For a server that is about to end.
  void close();

 private:
  // Runs `job` again and again, resting at least `pause`, and longer if it is slow.
  // One that calls every node rests `pause_per_node` for each instead, if that is longer.
  void repeat(std::string_view what, Millis pause, std::function<Status()> job,
              Millis pause_per_node = 0ms);

  Status choose_task_source();
  Status sample_nodes();
  Status sample_objects();
  Status read_what_is_not_pushed();
  Status keep_within_bounds();

  LiveCluster& cluster_;
  const BackgroundJobOptions options_;
  PushReceiver receiver_;
  LogPuller log_puller_;
  std::optional<HeadLogs> head_logs_;
  std::int64_t pull_rounds_ = 0;
  Clock::time_point swept_at_;
  std::list<Periodic> jobs_;
};

}  // namespace rayscope
