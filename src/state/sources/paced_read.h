#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "base/clock.h"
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

  // While this is on, reads also happen without being asked for, at 1/`thrift` of the pace.
  void set_background(bool on, int slowdown = 1);
  // Starts a read as soon as the pace allows, without waiting for it.
  void request();
  // When the latest read that succeeded began.
  std::optional<Clock::time_point> last_success();

  // Waits for a read that begins after this call, if that is cheap or nothing has been read yet.
  // Otherwise, or if the read fails, the notes say how old the data is. A large table that is read
  // in the background is waited for only by the `patient`, or if its latest read is stale.
  Result<Notes> refresh(Deadline deadline, bool patient = false);
  // For a get: skips the rest, and fails rather than settle for older data.
  Status refresh_now(Deadline deadline);

 private:
  void start();
  void run();
  Error timeout() const;

  const std::string what_;
  const Read read_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool background_ = false;
  int slowdown_ = 1;
  bool wanted_ = false;
  bool urgent_ = false;
  bool stopping_ = false;
  bool cheap_ = true;
  Clock::time_point recent_until_;  // of a large table
  Clock::time_point rested_at_;
  Clock::time_point last_ended_;
  Clock::time_point last_attempt_began_;
  std::optional<Clock::time_point> last_success_began_;
  std::optional<Error> last_error_;
  std::thread thread_;
};

}  // namespace rayscope
