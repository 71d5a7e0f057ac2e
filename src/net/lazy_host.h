#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "base/child_process.h"
#include "base/mutex.h"
#include "base/periodic.h"
#include "net/address.h"
#include "net/http/http.h"

namespace rayscope {

// A Python process that serves HTTP on loopback. It starts on first use, is started again if it
// dies, and ends once it has been idle for RAYSCOPE_HOST_IDLE_TIME, or with this process.
class LazyHost {
 public:
  struct Options {
    std::string python;
    std::string module;  // the Python module whose main() is run
    std::string log_path;
    std::function<std::vector<std::string>()> flags;
    // While this returns true, the process is started without waiting for a request.
    std::function<bool()> must_run = [] { return false; };
    // Called once the process has been idle for long enough. False keeps it running.
    std::function<bool()> may_stop = [] { return true; };
  };

  // The process does not count as idle while a copy of its lease exists.
  struct Lease {
    Address address;
    std::shared_ptr<void> use;
  };

  explicit LazyHost(Options options);
  ~LazyHost();

  // Starts the host if it is not running, which takes seconds.
  Result<Lease> lease();
  Result<HttpResponse> proxy(const HttpRequest& request);
  // Call this when must_run() has become true.
  void wake() { watcher_.wake(); }

 private:
  Clock::duration watch();
  void stop_if_idle() ABSL_LOCKS_EXCLUDED(mutex_);
  Result<Address> ensure_running() ABSL_LOCKS_EXCLUDED(mutex_);
  Result<std::unique_ptr<ChildProcess>> spawn() const;
  Result<Address> await_port(ChildProcess& process) const;
  void end_transition() ABSL_LOCKS_EXCLUDED(mutex_);

  const Options options_;
  const Millis idle_time_;
  const std::shared_ptr<std::atomic<Clock::time_point>> last_use_;
  std::atomic<bool> stopping_ = false;
  Mutex mutex_;
  ConditionVariable transition_ended_;
  // True while one thread starts or stops the process, which it does without holding the mutex.
  bool is_in_transition_ ABSL_GUARDED_BY(mutex_) = false;
  std::unique_ptr<ChildProcess> process_ ABSL_GUARDED_BY(mutex_);
  Result<Address> last_start_ ABSL_GUARDED_BY(mutex_);
  int failed_starts_ ABSL_GUARDED_BY(mutex_) = 0;
  Deadline next_start_ ABSL_GUARDED_BY(mutex_);
  Periodic watcher_;
};

}  // namespace rayscope
