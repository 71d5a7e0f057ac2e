#include "state/sources/paced_read.h"

#include "base/units.h"
#include "state/sources/error_if_thrown.h"

namespace rayscope {
namespace {

// The GCS answers well within these, unless it is held up.
constexpr auto kPlausibleCall = 100ms;
constexpr auto kPlausibleRow = 50us;
constexpr auto kLongestRestAfterFailure = 10s;
constexpr auto kBackgroundInterval = 1s;
// A read is cheap if the rest after it is this short, or if it was slow but had few rows.
constexpr auto kCheapRest = 2s;
constexpr std::int64_t kCheapRows = 2000;
constexpr auto kLongestWaitForNewer = 5s;
constexpr std::int64_t kLargeRows = 500;

}  // namespace

PacedRead::~PacedRead() {
  {
    const MutexLock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void PacedRead::set_background(bool on, int slowdown) {
  const MutexLock lock(mutex_);
  const bool was_on = std::exchange(background_, on);
  slowdown_ = slowdown;
  if (on && !was_on) start();
}

void PacedRead::request() {
  const MutexLock lock(mutex_);
  wanted_ = true;
  start();
}

std::optional<Clock::time_point> PacedRead::last_success() {
  const MutexLock lock(mutex_);
  return last_success_began_;
}

Clock::duration PacedRead::unanswered_for() {
  const MutexLock lock(mutex_);
  return unanswered_since_ ? Clock::now() - *unanswered_since_ : Clock::duration();
}

Result<Notes> PacedRead::refresh(Deadline deadline, bool patient, Millis leeway) {
  const MutexLock lock(mutex_);
  const auto asked = Clock::now() - leeway;
  wanted_ = wanted_ || last_attempt_began_ < asked;
  start();
  const bool settled = changed_.wait_until(
      mutex_, last_success_began_ ? sooner(deadline, kLongestWaitForNewer) : deadline,
      [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
        if (last_attempt_began_ >= asked) return true;
        if (!patient && background_ && slowdown_ > 1 && asked < recent_until_) return true;
        return last_success_began_ && !cheap_ &&
               ((background_ && slowdown_ == 1) || rested_at_ > after(kCheapRest));
      });
  if (!last_success_began_) return last_error_.value_or(timeout());
  Notes notes{.age_ms = to_ms(Clock::now() - *last_success_began_)};
  if (last_error_ || !settled) {
    notes.unreachable.push_back(fmt::format("{}; this answer is {} old.",
                                            last_error_.value_or(timeout()).message,
                                            format_duration(static_cast<double>(notes.age_ms))));
  }
  return notes;
}

Status PacedRead::refresh_now(Deadline deadline) {
  const MutexLock lock(mutex_);
  const auto asked = Clock::now();
  urgent_ = true;
  start();
  if (!changed_.wait_until(mutex_, deadline, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
        return last_attempt_began_ >= asked;
      }))
    return timeout();
  if (last_error_) return *last_error_;
  return {};
}

void PacedRead::start() {
  if (!thread_.joinable()) thread_ = std::thread([this] { run(); });
  changed_.notify_all();
}

void PacedRead::run() {
  while (wait_until_due()) {
    const auto began = Clock::now();
    note_read(began, error_if_thrown(read_));
  }
}

bool PacedRead::wait_until_due() {
  const MutexLock lock(mutex_);
  while (!stopping_) {
    const auto due =
        wanted_ ? rested_at_
                : last_ended_ + std::max<Clock::duration>(
                                    (rested_at_ - last_ended_) * (last_error_ ? 1 : slowdown_),
                                    kBackgroundInterval);
    if (!urgent_ && !wanted_ && !background_) {
      changed_.wait(mutex_);
      continue;
    }
    if (!urgent_ && Clock::now() < due) {
      changed_.wait_until(mutex_, due);
      continue;
    }
    wanted_ = urgent_ = false;
    if (!unanswered_since_) unanswered_since_ = Clock::now();
    return true;
  }
  return false;
}

void PacedRead::note_read(Clock::time_point began, const Result<ReadCost>& cost) {
  const MutexLock lock(mutex_);
  last_ended_ = Clock::now();
  last_attempt_began_ = began;
  last_error_ = cost ? std::nullopt : std::optional(cost.error());
  if (cost) {
    last_success_began_ = began;
    unanswered_since_.reset();
  }
  const Clock::duration rest =
      cost ? pacer_.rest_after(cost->gcs_time, kPlausibleCall + kPlausibleRow * cost->rows)
           : std::min<Clock::duration>(kRestPerRead * (last_ended_ - began),
                                       kLongestRestAfterFailure);
  rested_at_ = (cost ? began + cost->gcs_time : last_ended_) + rest;
  // While clients keep asking, the next read ends before this time, so none of them has to wait.
  recent_until_ = cost && cost->rows > kLargeRows
                      ? rested_at_ + std::max<Clock::duration>(rest, kBackgroundInterval)
                      : Clock::time_point();
  cheap_ = rest <= kCheapRest || (cost && cost->rows <= kCheapRows && rest < kLongestWaitForNewer);
  changed_.notify_all();
}

Error PacedRead::timeout() const {
  return fail(ErrorKind::Timeout, "timed out reading {}", what_);
}

}  // namespace rayscope
