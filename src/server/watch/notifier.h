#pragma once

#include <deque>

#include "base/mutex.h"
#include "base/periodic.h"
#include "doctor/history/episodes.h"

namespace rayscope {

// Posts once when an alarm opens and once when it closes, in that order, on a thread of its own.
class Notifier {
 public:
  struct Links {
    std::function<Status(std::string body)> post;
    // These keep the list of alarms whose opening was posted where a restarted server finds it.
    std::function<Result<std::string>()> load;
    std::function<Status(const std::string&)> save;
    // Gets why posts do not arrive, or an empty text once they do again.
    std::function<void(const std::string&)> report;
  };

  Notifier(std::string session_name, Links links, Clock::duration first_retry = 1s);

  // Call it after each check. It never waits for the receiver.
  void update(const std::vector<Episode>& open_alarms, std::int64_t now_ms);

 private:
  struct Alarm {
    std::string finding_id;
    std::string code;
    std::string severity;
    std::string summary;
    std::int64_t start_ms = 0;
  };
  struct Notice {
    std::string identity;
    std::optional<Alarm> opened;  // empty for a closing
    std::string body;
  };

  Status load_once(std::int64_t now_ms) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::string body_of(const Alarm& alarm, const Finding* opened, std::int64_t now_ms) const;
  Clock::duration send_next();
  Status save_posted();

  const std::string session_name_;
  const Links links_;
  const Clock::duration first_retry_;
  Clock::duration retry_;
  Clock::time_point retry_at_;
  bool has_unsaved_ = false;

  Mutex mutex_;
  std::optional<std::int64_t> loaded_ms_ ABSL_GUARDED_BY(mutex_);
  // By identity. The first is as it will be once the queue is empty.
  std::map<std::string, Alarm> announced_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, Alarm> posted_ ABSL_GUARDED_BY(mutex_);
  std::deque<Notice> queue_ ABSL_GUARDED_BY(mutex_);

  Periodic sender_{[this] { return send_next(); }};
};

}  // namespace rayscope
