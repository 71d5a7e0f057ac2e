#pragma once

#include <optional>

#include "archive/replica/run_upload.h"
#include "base/outage_log.h"
#include "base/periodic.h"

namespace rayscope {

// Keeps an archive up with a recording that this server is writing. It works on a thread of its
// own, and the store's writer never waits for the archive.
class LiveUpload {
 public:
  // `when_finished` is called once all of the recording is in the archive.
  LiveUpload(Store& store, StateService& state, Objects archive, std::string run,
             std::function<void()> when_finished);

  // Call this after the store's end_log(). It waits a few seconds at most.
  void finish();

 private:
  Clock::duration step();
  Status upload_changes();
  Status upload_the_rest();
  Status begin_unless_intact();
  Status read_changes();
  Status send_summary_when_due();
  void report(const Status& outcome);

  Store& store_;
  StateService& state_;
  const Objects archive_;
  const std::string run_;
  const std::function<void()> when_finished_;

  // Only the thread uses these.
  std::optional<RunUpload> upload_;
  std::shared_ptr<ChangeTracker> tracker_;
  bool has_summary_ = false;
  Clock::time_point next_summary_;
  Clock::time_point next_check_;
  std::optional<Clock::time_point> last_success_;
  std::optional<std::string> reported_problem_;
  OutageLog outage_{"upload the recording to the archive"};
  OutageLog removal_outage_{"delete replaced segments from the archive"};

  std::atomic<bool> is_failing_ = false;
  Mutex mutex_;
  ConditionVariable done_;
  bool is_finishing_ ABSL_GUARDED_BY(mutex_) = false;
  bool is_done_ ABSL_GUARDED_BY(mutex_) = false;
  Periodic thread_{[this] { return step(); }};
};

}  // namespace rayscope
