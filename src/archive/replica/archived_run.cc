#include "archive/layout.h"
#include "archive/replica/run_copy.h"
#include "archive/replica/run_survey.h"
#include "archive/run.h"
#include "base/mutex.h"
#include "base/periodic.h"
#include "base/text.h"
#include "base/units.h"
#include "state/recorded_cluster.h"
#include "state/sources/error_if_thrown.h"
#include "store/file/store_file.h"
#include "store/replica/archive_facts.h"

namespace rayscope {
namespace {

constexpr auto kPauseBetweenLooks = 2s;
// A server may yet continue the recording, and an upload may repair it.
constexpr auto kPauseOnceFinished = 60s;
constexpr auto kTimeToFollow = 20s;
constexpr auto kLateUpload = 20s;
// A head deletes the segments that it has merged, and a listing made meanwhile may lack both.
constexpr int kLooksAtAGap = 3;
constexpr std::size_t kMostObstacles = 20;

Facts facts_on_what_is_missing(const RunSurvey& survey, Facts copied, std::string_view damage) {
  const std::string seen = format_local_time(integer_in(copied["last_seen_ms"]).value_or(0));
  std::string warning;
  std::string_view gap;
  if (integer_in(copied[kLastSegmentFact]).value_or(0) < survey.last_commit) {
    gap = kGapOfDamage;
    warning = fmt::format("This is the run as it was at {}. What followed cannot be read: {}", seen,
                          damage);
  } else if (!survey.is_finished && !survey.is_live) {
    gap = kGapOfSilence;
    warning = fmt::format(
        "This run breaks off at {}: its head was lost, or can no longer reach the archive.", seen);
  } else if (survey.is_live && survey.last_rows_ms < unix_ms() - to_ms(kLateUpload)) {
    warning = fmt::format("This is the run as it was at {}. Its head has uploaded no more.", seen);
  }
  return {{kCopyGapFact, std::string(gap)}, {kCopyWarningFact, std::move(warning)}};
}

struct OpenCopy {
  std::shared_ptr<RunCopy> copy;
  std::shared_ptr<StateService> state;
  std::int64_t last_segment = 0;
  bool is_live = false;
  bool is_finished = false;
};

class RunInArchive final : public Run, public std::enable_shared_from_this<RunInArchive> {
 public:
  RunInArchive(Objects archive, std::string name)
      : archive_(std::move(archive)), name_(std::move(name)), url_(archive_->url() + "/" + name_) {}

  Result<std::shared_ptr<StateService>> state(Deadline deadline) override {
    TRY_ASSIGN(const std::shared_ptr<const OpenCopy> open, current(deadline));
    ++holders_;
    if (open->is_live)
      std::call_once(is_followed_, [this] { follower_.emplace([this] { return follow(); }); });
    return std::shared_ptr<StateService>(
        open->state.get(), [open, self = shared_from_this()](StateService*) { --self->holders_; });
  }

 private:
  // A command with --watch holds one state for a long time.
  Clock::duration follow() {
    if (holders_ > 0) std::ignore = current(after(kTimeToFollow));
    return kPauseBetweenLooks / 2;
  }

  Result<std::shared_ptr<const OpenCopy>> current(Deadline deadline) {
    std::shared_ptr<const OpenCopy> before;
    {
      const MutexLock lock(mutex_);
      const auto can_go_on = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
        return open_ || !is_looking_;
      };
      if (!looked_.wait_until(mutex_, deadline, can_go_on))
        return fail(ErrorKind::Timeout, "{} is still being downloaded. Try again.", url_);
      if (open_ && (is_looking_ || Clock::now() < next_look_)) return open_;
      is_looking_ = true;
      before = open_;
    }
    // With an earlier state to fall back on, half of the time is left for the question itself.
    auto now = error_if_thrown([&] {
      return catch_up(before.get(), before ? sooner(deadline, time_left(deadline) / 2) : deadline);
    });
    if (!now && before && !before->is_finished) warn_of_age(*before->copy, now.error());

    const MutexLock lock(mutex_);
    is_looking_ = false;
    looked_.notify_all();
    if (!now && (!before || now.error().kind == ErrorKind::NotFound)) return now.error();
    if (now) open_ = std::make_shared<OpenCopy>(*std::move(now));
    next_look_ = after(open_->is_finished ? kPauseOnceFinished : kPauseBetweenLooks);
    return open_;
  }

  static void warn_of_age(RunCopy& copy, const Error& why) {
    if (const auto lock = copy.entry().lock_to_write(after(100ms)))
      std::ignore = copy.set_facts({{kCopyWarningFact, "This may be out of date: " + why.message}});
  }

  Result<OpenCopy> catch_up(const OpenCopy* before, Deadline deadline) const {
    std::vector<SegmentName> damaged;
    int looks_at_a_gap = 0;
    for (std::size_t obstacles = 0; obstacles < kMostObstacles;) {
      TRY_ASSIGN(RunSurvey survey, survey_run(*archive_, name_, deadline));
      std::erase_if(survey.segments, [&](const StoredSegment& segment) {
        return std::ranges::count(damaged, segment.name) > 0;
      });
      const std::vector<StoredSegment> chain = latest_chain(survey.segments);
      const bool has_gap = (chain.empty() ? 0 : chain.back().name.last) < survey.last_commit;
      if (has_gap && damaged.empty() && ++looks_at_a_gap < kLooksAtAGap) continue;
      const std::string damage =
          damaged.empty()
              ? fmt::format("a segment is missing from {}/{}.", archive_->url(), rows_folder(name_))
              : fmt::format("{}/{}{} is damaged.", archive_->url(), rows_folder(name_),
                            damaged.front().text());
      if (chain.empty()) return why_there_are_no_rows(survey, damage);

      OpenCopy open;
      if (before != nullptr && access(before->copy->path().c_str(), F_OK) == 0) {
        open = *before;
      } else {
        TRY_ASSIGN(CacheEntry entry, CacheEntry::open(url_));
        open.copy = std::make_shared<RunCopy>(std::move(entry), name_);
      }
      const auto lock = open.copy->entry().lock_to_write(deadline);
      const auto obstacle = lock ? open.copy->follow(*archive_, chain, deadline) : lock.error();
      if (!obstacle)
        return fail(obstacle.error().kind, "cannot open {}: {}", url_, obstacle.error().message);
      if (!*obstacle) return open_as_surveyed(std::move(open), survey, damage);
      if ((*obstacle)->is_damaged) damaged.push_back((*obstacle)->segment);
      ++obstacles;
    }
    return fail(ErrorKind::Unavailable,
                "cannot open {}: its segments are damaged, or keep changing.", url_);
  }

  Error why_there_are_no_rows(const RunSurvey& survey, std::string_view damage) const {
    if (survey.last_commit > 0) return invalid("cannot open {}: {}", url_, damage);
    if (survey.is_live)
      return fail(ErrorKind::Unavailable, "the upload of {} has only just begun. Try again.", url_);
    return invalid("{} is half-written: its upload stopped before there was enough to open.", url_);
  }

  Result<OpenCopy> open_as_surveyed(OpenCopy open, const RunSurvey& survey,
                                    std::string_view damage) const {
    TRY_ASSIGN(Facts facts, open.copy->facts());
    Facts changes = facts_on_what_is_missing(survey, facts, damage);
    std::erase_if(changes, [&](const auto& fact) { return facts[fact.first] == fact.second; });
    if (!changes.empty()) TRY(open.copy->set_facts(changes));
    const std::int64_t last_segment = integer_in(facts[kLastSegmentFact]).value_or(0);
    // Another process may have seen the run end since this survey.
    if (!survey.is_live || last_segment <= survey.last_commit)
      mark_live(open.copy->path(), survey.is_live);

    // A StateService keeps what it has worked out about a recording that has ended.
    if (!open.state || (!open.is_live && (survey.is_live || last_segment != open.last_segment))) {
      TRY_ASSIGN(open.state, open_recording(open.copy->path(), url_));
    }
    open.last_segment = last_segment;
    open.is_live = survey.is_live;
    open.is_finished = survey.is_finished;
    return open;
  }

  const Objects archive_;
  const std::string name_;
  const std::string url_;
  Mutex mutex_;
  ConditionVariable looked_;
  std::shared_ptr<const OpenCopy> open_ ABSL_GUARDED_BY(mutex_);
  bool is_looking_ ABSL_GUARDED_BY(mutex_) = false;
  Clock::time_point next_look_ ABSL_GUARDED_BY(mutex_);
  std::atomic<int> holders_ = 0;
  std::once_flag is_followed_;
  std::optional<Periodic> follower_;
};

}  // namespace

std::shared_ptr<Run> run_in_archive(Objects objects, std::string name) {
  return std::make_shared<RunInArchive>(std::move(objects), std::move(name));
}

}  // namespace rayscope
