#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "base/child_process.h"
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
    std::string module;  // whose main() is run
    std::string log_path;
    std::function<std::vector<std::string>()> flags;
    // While this holds, it is started without waiting for a request.
    std::function<bool()> must_run = [] { return false; };
    // Asked when it has been idle for long enough.
    std::function<bool()> may_stop = [] { return true; };
  };

  // The host is not idle while a copy of this exists.
  struct Lease {
    Address address;
    std::shared_ptr<void> use;
  };

  explicit LazyHost(Options options);
  ~LazyHost();

  // Starts the host if it is not running, which takes seconds.
  Result<Lease> lease();
  Result<HttpResponse> proxy(const HttpRequest& request);
  // Call when must_run has come to hold.
  void wake() { watcher_.wake(); }

 private:
  Clock::duration watch();
  Result<Address> ensure_running();
  Result<Address> start();
  Result<Address> await_port();

  const Options options_;
  const Millis idle_time_;
  const std::shared_ptr<std::atomic<Clock::time_point>> last_use_;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::unique_ptr<ChildProcess> process_;
  Result<Address> last_start_;
  int failed_starts_ = 0;
  Deadline next_start_;
  Periodic watcher_;
};

}  // namespace rayscope
