#pragma once

#include <functional>
#include <optional>
#include <thread>

#include "base/clock.h"
#include "base/mutex.h"
#include "base/pacer.h"
#include "base/result.h"
#include "state/notes.h"

namespace rayscope {

struct ReadCost {
  Clock::duration gcs_time{};
  std::int64_t rows = 0;
};

// Reads one GCS table, one read at a time however many ask, and rests after each for 19 times as
// long as the GCS took, so that it never uses more than 5% of the GCS's time.
class PacedRead {
 public:
  using Read = std::function<Result<ReadCost>()>;

  // `what` is for messages: "tasks from the GCS at ...".
  PacedRead(std::string what, Read read) : what_(std::move(what)), read_(std::move(read)) {}
  ~PacedRead();

  // While this is on, the table is also read in the background, `slowdown` times less often than
  // the pacing allows.
  void set_background(bool on, int slowdown = 1);
  // Starts a read as soon as the pace allows, without waiting for it.
  void request();
  // When the latest read that succeeded began.
  std::optional<Clock::time_point> last_success();
  // The time since a read began with none succeeding since. Zero if the latest one succeeded.
  Clock::duration unanswered_for();

  // Waits for a read that begins after this call, if reads are cheap or nothing has been read yet.
  // Otherwise, or if the read fails, the notes say how old the data is. For a large table that is
  // read in the background, it waits only if `patient` is set or the latest read is stale.
  // A read that began up to `leeway` before the call will do as well.
  Result<Notes> refresh(Deadline deadline, bool patient = false, Millis leeway = 0ms);
  // For a get: reads without resting first, and fails rather than answer from older data.
  Status refresh_now(Deadline deadline);

 private:
  static constexpr int kRestPerRead = 19;

  void start() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void run();
  // Returns false if the object is being destroyed.
  bool wait_until_due();
  void note_read(Clock::time_point began, const Result<ReadCost>& cost);
  Error timeout() const;

  const std::string what_;
  const Read read_;
  Mutex mutex_;
  ConditionVariable changed_;
  Pacer pacer_ ABSL_GUARDED_BY(mutex_){kRestPerRead};
  bool background_ ABSL_GUARDED_BY(mutex_) = false;
  int slowdown_ ABSL_GUARDED_BY(mutex_) = 1;
  bool wanted_ ABSL_GUARDED_BY(mutex_) = false;
  bool urgent_ ABSL_GUARDED_BY(mutex_) = false;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  bool cheap_ ABSL_GUARDED_BY(mutex_) = true;
  Clock::time_point recent_until_
      ABSL_GUARDED_BY(mutex_);  // until when a large table's read counts as fresh
  Clock::time_point rested_at_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point last_ended_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point last_attempt_began_ ABSL_GUARDED_BY(mutex_);
  std::optional<Clock::time_point> last_success_began_ ABSL_GUARDED_BY(mutex_);
  std::optional<Clock::time_point> unanswered_since_ ABSL_GUARDED_BY(mutex_);
  std::optional<Error> last_error_ ABSL_GUARDED_BY(mutex_);
  std::thread thread_;
};

}  // namespace rayscope
