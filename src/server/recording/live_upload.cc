#include "server/recording/live_upload.h"

#include "archive/layout.h"
#include "base/counters.h"
#include "state/recorded_cluster.h"
#include "state/sources/error_if_thrown.h"
#include "store/connection.h"
#include "store/file/store_file.h"
#include "store/replica/archive_facts.h"

namespace rayscope {
namespace {

// The archive is at most 15 s behind, which leaves time for a slow upload or a second try.
constexpr auto kUploadPause = 5s;
constexpr auto kPauseAfterFailure = 2s;
constexpr auto kLastingOutage = 15s;
constexpr auto kPauseBetweenChecks = 5min;
constexpr auto kTimeForLiveSummary = 3s;
// The server has five seconds in which to stop.
constexpr auto kTimeToFinish = 3500ms;
constexpr auto kTimeToFinishInAnOutage = 1s;

Counter failed_uploads("archive_failed_uploads", "Uploads that failed, and were tried again.");

}  // namespace

LiveUpload::LiveUpload(Store& store, StateService& state, Objects archive, std::string run,
                       std::function<void()> when_finished)
    : store_(store),
      state_(state),
      archive_(std::move(archive)),
      run_(std::move(run)),
      when_finished_(std::move(when_finished)) {}

void LiveUpload::finish() {
  const MutexLock lock(mutex_);
  is_finishing_ = true;
  thread_.wake();
  if (!done_.wait_for(mutex_, is_failing_ ? kTimeToFinishInAnOutage : kTimeToFinish,
                      [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return is_done_; }))
    log_warning("the end of the recording did not reach {} in time", archive_->url());
}

Clock::duration LiveUpload::step() {
  bool is_last = false;
  {
    const MutexLock lock(mutex_);
    if (is_done_) return 1h;
    is_last = is_finishing_;
  }
  const auto began = Clock::now();
  const Status outcome =
      error_if_thrown([&] { return is_last ? upload_the_rest() : upload_changes(); });
  report(outcome);
  if (is_last) {
    if (outcome) when_finished_();
    const MutexLock lock(mutex_);
    is_done_ = true;
    done_.notify_all();
  }
  if (!outcome) return kPauseAfterFailure;
  if (upload_->has_more_to_read() && store_.is_recording()) return 0s;
  return began + kUploadPause - Clock::now();
}

Status LiveUpload::upload_changes() {
  TRY(begin_unless_intact());
  // Rows without a summary would never be listed, or pruned.
  if (!has_summary_) TRY(send_summary_when_due());
  const bool could_be_opened = upload_->progress().last_segment > 0;
  if (upload_->has_unsent()) TRY(upload_->send());
  TRY(read_changes());
  if (upload_->has_unsent()) TRY(upload_->send());
  if (!could_be_opened && upload_->progress().last_segment > 0) next_summary_ = {};
  TRY(send_summary_when_due());
  removal_outage_.note(upload_->remove_replaced());
  return {};
}

Status LiveUpload::upload_the_rest() {
  if (store_.is_in_memory()) return invalid("{}", store_.trouble());
  if (upload_ && upload_->has_unsent()) TRY(upload_->send());
  next_check_ = {};  // nothing would repair a run that is finished on a broken chain
  TRY(begin_unless_intact());
  if (!has_summary_) TRY(send_summary_when_due());
  store_.give_up_file();
  const ReadConnection reader = connect_to_read(store_.path());
  reader.connection->execute("BEGIN");
  // Nothing writes any more, so the tracker is free.
  RowChanges changes = tracker_ ? tracker_->take() : RowChanges{.is_complete = false};
  do {
    upload_->read(*reader.connection, std::exchange(changes, {}), true);
    TRY(upload_->send());
  } while (upload_->has_more_to_read());
  TRY_ASSIGN(const auto ended, open_recording(store_.path()));
  TRY(upload_->send_summary(*ended, after(kTimeForLiveSummary)));
  removal_outage_.note(upload_->remove_replaced());
  return {};
}

Status LiveUpload::begin_unless_intact() {
  if (upload_ && Clock::now() >= next_check_ && !upload_->has_unsent()) {
    TRY_ASSIGN(const bool is_intact, upload_->is_intact());
    next_check_ = after(kPauseBetweenChecks);
    if (!is_intact) {
      log_warning("{} was changed in {}, so all of it is uploaded again", run_, archive_->url());
      upload_.reset();
    }
  }
  if (upload_) return {};
  TRY_ASSIGN(upload_, RunUpload::begin(archive_, run_));
  has_summary_ = false;
  next_summary_ = {};
  next_check_ = after(kPauseBetweenChecks);
  return {};
}

// The snapshot begins while the writer is held, so it has exactly the changes that are taken.
Status LiveUpload::read_changes() {
  if (!store_.is_recording()) return {};
  const ReadConnection reader = connect_to_read(store_.path());
  std::optional<RowChanges> changes;
  Status began;
  const Status held = store_.change([&](Connection& writer, TaskWriter&) {
    if (store_.is_in_memory()) return;
    // The store would take an error of this reader for a failure of its own disk.
    began = error_if_thrown([&]() -> Status {
      reader.connection->execute("BEGIN; PRAGMA schema_version");
      tracker_ = ChangeTracker::of(writer);
      changes = tracker_->take();
      return {};
    });
  });
  if (changes) upload_->read(*reader.connection, *std::move(changes), false);
  return held ? began : held;
}

Status LiveUpload::send_summary_when_due() {
  const auto now = Clock::now();
  if (now < next_summary_) return {};
  TRY(upload_->send_summary(state_, after(kTimeForLiveSummary)));
  has_summary_ = true;
  next_summary_ = now + kSummaryPause - kUploadPause / 2;
  return {};
}

void LiveUpload::report(const Status& outcome) {
  is_failing_ = !outage_.note(outcome);
  std::string problem;
  if (outcome) {
    last_success_ = Clock::now();
  } else {
    failed_uploads.add();
    next_check_ = {};  // a run that has gone silent may be pruned
    const bool may_pass = outcome.error().kind != ErrorKind::Unsupported;
    if (may_pass && last_success_ && Clock::now() < *last_success_ + kLastingOutage) return;
    problem = "The recording goes on, but is not being archived: " + outcome.error().message;
  }
  if (problem != reported_problem_ && store_.set_facts({{kUploadProblemFact, problem}}))
    reported_problem_ = problem;
}

}  // namespace rayscope
