#pragma once

#include "doctor/gather/log_cache.h"
#include "doctor/history/past_checks.h"
#include "server/watch/notifier.h"
#include "state/live_cluster.h"

namespace rayscope {

// Runs the doctor for a server, keeps what it finds, and announces the alarms.
class Watch {
 public:
  // `notify_url` may be empty.
  Watch(LiveCluster& cluster, const std::string& notify_url);

  // Makes one check, and returns the use of resources that it read on the way.
  Result<Usage> check();

 private:
  void report_notify_problem(const std::string& problem);
  Status keep(const Diagnosis& diagnosis, const Snapshot* snapshot);

  LiveCluster& cluster_;
  LogCache logs_;
  std::optional<EpisodeBook> episodes_;
  CheckRun run_;
  Clock::time_point read_objects_at_;
  std::optional<std::string> notify_problem_;
  std::optional<Notifier> notifier_;
};

}  // namespace rayscope
