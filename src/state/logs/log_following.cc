#include "state/logs/log_following.h"

#include <set>
#include <thread>

#include "ray/nodes/log_client.h"

namespace rayscope {
namespace {

constexpr Millis kCheckPause = 1s;
// An agent looks at a followed file once a second, and a worker reports a task's end as often.
constexpr Millis kLag = 2s;
constexpr std::size_t kRemembered = 256;

void keep_the_end(std::string& end, std::string_view bytes) {
  end += bytes.substr(bytes.size() - std::min(bytes.size(), kRemembered));
  end.erase(0, end.size() - std::min(end.size(), kRemembered));
}

class SubjectFollower {
 public:
  SubjectFollower(StateService& state, LogRequest request, Millis patience, const ByteSink& sink,
                  const std::function<bool()>& cancelled)
      : state_(state),
        logs_(state.logs()),
        request_(std::move(request)),
        patience_(patience),
        sink_(sink),
        cancelled_(cancelled) {}

  Status run(std::vector<LogPart> parts) {
    TRY(pin_subject(parts));
    std::set<std::string> done;
    for (bool is_over = false;;) {
      for (const LogPart& part : parts) {
        if (!done.insert(part.range.file).second) continue;
        TRY(read(part));
        // A log that is only in the recording, or a finished part of a file, will not grow.
        const bool goes_no_further = &part == &parts.back() && !part.range.follow;
        if (goes_no_further && !has_ended(part)) return {};
      }
      if (is_over || id_.empty() || cancelled_() || !state_.is_live()) return {};
      is_over = subject_has_ended();
      if (!is_over) std::this_thread::sleep_for(kCheckPause);
      request_.tail = -1;
      auto found = LogFinder(state_, after(patience_)).locate(request_);
      // Ray reports a new worker a moment before its files exist.
      if (!found && (is_over ? done.empty() : found.error().kind != ErrorKind::NotFound))
        return found.error();
      parts = found ? *std::move(found) : std::vector<LogPart>();
    }
  }

 private:
  // Replaces a name or a pid with an id, because Ray may reuse either while we follow.
  Status pin_subject(const std::vector<LogPart>& parts) {
    const auto find = [&](std::string_view id, const std::vector<std::string_view>& columns) {
      return state_.find(resource_, id, columns, after(patience_));
    };
    if (!request_.task.empty()) {
      resource_ = Resource::Tasks;
      TRY_ASSIGN(const Records rows, find(request_.task, {"task_id", "attempt_number"}));
      id_ = request_.task = rows.back().text("task_id");
      request_.attempt = request_.attempt.value_or(rows.back().integer("attempt_number"));
    } else if (!request_.job.empty()) {
      resource_ = Resource::Jobs;
      TRY_ASSIGN(const Records rows, find(request_.job, {"job_id", "submission_id"}));
      id_ = request_.job =
          rows.front().text(rows.front().has("submission_id") ? "submission_id" : "job_id");
    } else if (!request_.actor.empty()) {
      resource_ = Resource::Actors;
      TRY_ASSIGN(const Records rows, find(request_.actor, {"actor_id"}));
      id_ = request_.actor = rows.front().text("actor_id");
    } else if (!parts.empty()) {
      id_ = request_.worker = parts.back().worker_id;
      request_.pid.reset();
    }
    return {};
  }

  std::optional<Record> task() const {
    auto rows = state_.find(Resource::Tasks, id_, {"attempt_number", "live", "task_log_info"},
                            after(patience_));
    for (Record& row : rows ? *std::move(rows) : Records()) {
      if (row.integer("attempt_number") == request_.attempt) return std::move(row);
    }
    return std::nullopt;
  }

  // If the cluster cannot be asked, assumes that it has not ended.
  bool has_ended(Resource resource, const std::string& id) const {
    if (id.empty()) return false;
    const auto rows = state_.find(resource, id, {"live"}, after(patience_));
    return rows ? !rows->front().flag("live") : rows.error().kind == ErrorKind::NotFound;
  }

  bool subject_has_ended() const {
    if (resource_ != Resource::Tasks) return has_ended(resource_, id_);
    const std::optional<Record> attempt = task();
    return attempt && !attempt->flag("live");
  }

  bool has_ended(const LogPart& part) const {
    return subject_has_ended() ||
           (resource_ == Resource::Actors && has_ended(Resource::Workers, part.worker_id));
  }

  Status read(LogPart part) {
    if (part.range.follow && part.range.start && resource_ == Resource::Tasks)
      return follow_part_of_a_task(part);
    if (part.range.follow && has_ended(part)) part.range.follow = false;
    return part.range.follow ? follow(part) : logs_.read(part, patience_, sink_, cancelled_);
  }

  Status follow(const LogPart& part) {
    std::string end_so_far;
    Clock::time_point quiet_since = Clock::now();
    Deadline check_at = after(kCheckPause);
    std::optional<Clock::time_point> ended_at;
    bool is_done = false;
    const auto check = [&] {
      if (is_done || id_.empty() || Clock::now() < check_at) return is_done;
      if (!ended_at && has_ended(part)) ended_at = Clock::now();
      if (ended_at && Clock::now() >= *ended_at + kLag) {
        // A task's worker goes on with other tasks, and may never be quiet.
        is_done = resource_ == Resource::Tasks ||
                  (Clock::now() >= quiet_since + kLag && has_read_to_the_end(part, end_so_far));
      }
      check_at = after(kCheckPause);
      return is_done;
    };
    const auto deliver = [&](std::string_view bytes) -> Status {
      TRY(sink_(bytes));
      keep_the_end(end_so_far, bytes);
      if (!bytes.empty()) quiet_since = Clock::now();
      const bool stops = resource_ == Resource::Tasks && check();
      return stops ? Error{ErrorKind::Unavailable, "the task has ended"} : Status();
    };
    const Status read =
        logs_.read(part, patience_, deliver, [&] { return cancelled_() || check(); });
    return is_done ? Status() : read;
  }

  // Compares what has arrived with the file's last line, because silence may only mean a slow
  // agent.
  bool has_read_to_the_end(const LogPart& part, std::string_view end_so_far) const {
    std::string last_line;
    const Status read = logs_.read({part.node, {part.range.file, 1}}, patience_,
                                   [&](std::string_view bytes) -> Status {
                                     keep_the_end(last_line, bytes);
                                     return {};
                                   });
    if (!read) return read.error().kind == ErrorKind::NotFound;
    return end_so_far.ends_with(last_line) ||
           (part.range.lines == 0 && last_line.ends_with(end_so_far));
  }

  // Holds bytes back until it is known that they do not belong to the worker's next task.
  Status follow_part_of_a_task(LogPart part) {
    TRY_ASSIGN(const auto current_size, logs_.probe_size(part, patience_));
    LogRange& range = part.range;
    range.follow = false;
    for (bool had_ended = false; !cancelled_();) {
      TRY_ASSIGN(const std::int64_t size, current_size());
      if (size < range.start || size == kLogServiceReach) {
        return fail(ErrorKind::Unsupported,
                    "the task's log was rotated, or is past 2 GiB. Follow its worker's instead.");
      }
      std::this_thread::sleep_for(kLag);
      const std::optional<Record> attempt = task();
      if (!attempt) continue;
      const auto end = integer_of(
          member(attempt->json("task_log_info"), request_.err ? "stderr_end" : "stdout_end"));
      // Its owner may report the end before its worker does, and a crashed worker never does.
      if (!end && !attempt->flag("live") && !std::exchange(had_ended, true)) continue;
      range.end = end.value_or(size);
      TRY(logs_.read(part, patience_, sink_, cancelled_));
      if (end || had_ended) break;
      range = {.file = range.file, .start = size};
    }
    return {};
  }

  StateService& state_;
  const NodeLogs logs_;
  LogRequest request_;
  const Millis patience_;
  const ByteSink& sink_;
  const std::function<bool()>& cancelled_;
  Resource resource_ = Resource::Workers;
  std::string id_;  // empty for a file
};

}  // namespace

Status follow_to_the_end(StateService& state, LogRequest request, std::vector<LogPart> parts,
                         Millis patience, const ByteSink& sink,
                         const std::function<bool()>& cancelled) {
  return SubjectFollower(state, std::move(request), patience, sink, cancelled)
      .run(std::move(parts));
}

}  // namespace rayscope
