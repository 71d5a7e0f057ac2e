#include "net/lazy_host.h"

#include <absl/cleanup/cleanup.h>

#include "base/counters.h"
#include "base/log.h"
#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "net/http/http_proxy.h"

namespace rayscope {
namespace {

Counter host_starts("python_host_starts", "Starts of a Python host.");

constexpr auto kStartTime = 60s;
constexpr Millis kDefaultIdleTime = 5min;

Millis idle_time_setting() {
  const auto typed = env("RAYSCOPE_HOST_IDLE_TIME");
  const auto ms = typed ? parse_duration_ms(*typed) : std::nullopt;
  if (typed && !ms)
    log_error("ignoring RAYSCOPE_HOST_IDLE_TIME: {} is not a duration such as 5m", quote(*typed));
  return ms ? Millis(static_cast<std::int64_t>(std::min(*ms, 1e12))) : kDefaultIdleTime;
}

}  // namespace

LazyHost::LazyHost(Options options)
    : options_(std::move(options)),
      idle_time_(idle_time_setting()),
      last_use_(std::make_shared<std::atomic<Clock::time_point>>(Clock::now())),
      watcher_([this] { return watch(); }) {}

LazyHost::~LazyHost() {
  stopping_ = true;
}

Result<LazyHost::Lease> LazyHost::lease() {
  const std::shared_ptr<void> use(nullptr,
                                  [last_use = last_use_](void*) { *last_use = Clock::now(); });
  TRY_ASSIGN(const Address address, ensure_running());
  watcher_.wake();
  return Lease{address, use};
}

Result<HttpResponse> LazyHost::proxy(const HttpRequest& request) {
  TRY_ASSIGN(const Lease held, lease());
  // Our server has checked the client's Host header. The Python host accepts only its own address.
  HttpRequest passed = request;
  for (auto& [name, value] : passed.headers) {
    if (equals_ignoring_case(name, "Host")) value = held.address.to_string();
  }
  TRY_ASSIGN(HttpResponse response, proxy_request(held.address, passed));
  response.take_over = [held, relay = std::move(response.take_over)](
                           Socket& client, std::string_view unread) { relay(client, unread); };
  return response;
}

Clock::duration LazyHost::watch() {
  stop_if_idle();
  const bool must_run = options_.must_run();
  if (must_run) std::ignore = ensure_running();  // it logs its failures
  const MutexLock lock(mutex_);
  return process_ || must_run ? Clock::duration(2s) : 1h;
}

// New leases wait until may_stop() has answered, so that no work starts that it could not know of.
void LazyHost::stop_if_idle() {
  {
    const MutexLock lock(mutex_);
    const bool is_idle =
        last_use_.use_count() == 1 && Clock::now() > last_use_->load() + idle_time_;
    if (!process_ || !is_idle || std::exchange(is_in_transition_, true)) return;
  }
  const absl::Cleanup transition = [this] { end_transition(); };
  *last_use_ = Clock::now();
  if (!options_.may_stop()) return;
  std::unique_ptr<ChildProcess> stopped;  // killed after the mutex is released
  const MutexLock lock(mutex_);
  stopped.swap(process_);
}

Result<Address> LazyHost::ensure_running() {
  if (options_.python.empty()) {
    return fail(ErrorKind::Unsupported,
                "this needs ray[default] on the node, which must be started by `rayscope run`");
  }
  std::optional<int> exit_code;
  {
    const MutexLock lock(mutex_);
    const auto is_settled = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return !is_in_transition_;
    };
    if (!transition_ended_.wait_for(mutex_, kStartTime + 5s, is_settled)) {
      return fail(ErrorKind::Unavailable, "the Python host is still starting; see {}",
                  options_.log_path);
    }
    if (process_) exit_code = process_->exit_code(Clock::now());
    if (process_ ? !exit_code : Clock::now() < next_start_) return last_start_;
    process_.reset();
    is_in_transition_ = true;
  }
  const absl::Cleanup transition = [this] { end_transition(); };
  if (exit_code) {
    log_warning("the Python host ended with code {}; see {}", *exit_code, options_.log_path);
  }
  auto process = spawn();
  Result<Address> address = process ? await_port(**process) : process.error();
  bool is_first_failure = false;
  {
    const MutexLock lock(mutex_);
    last_start_ = address;
    failed_starts_ = address ? 0 : failed_starts_ + 1;
    is_first_failure = failed_starts_ == 1;
    next_start_ = after(2s * std::min(failed_starts_, 30));
    if (address) process_ = *std::move(process);
  }
  if (is_first_failure) log_error("{}", address.error().message);
  return address;
}

void LazyHost::end_transition() {
  const MutexLock lock(mutex_);
  is_in_transition_ = false;
  transition_ended_.notify_all();
}

Result<std::unique_ptr<ChildProcess>> LazyHost::spawn() const {
  // The working directory is taken off sys.path, so that a user's file there cannot hide a module.
  std::vector<std::string> words = {
      options_.python, "-u", "-c",
      fmt::format("import sys; sys.path[:] = filter(None, sys.path); from {} import main; main()",
                  options_.module)};
  std::ranges::move(options_.flags(), std::back_inserter(words));
  host_starts.add();
  return ChildProcess::start(std::move(words), options_.log_path);
}

Result<Address> LazyHost::await_port(ChildProcess& process) const {
  // Site hooks may also print while Python starts, so the line with the port has a prefix.
  constexpr std::string_view kMark = "\nrayscope-port ";
  std::string output;
  const Deadline deadline = after(kStartTime);
  while (!stopping_ && Clock::now() < deadline && output.size() < (1U << 20U)) {
    const Result<std::string> data = process.read_some(sooner(deadline, 100ms));
    if (!data && data.error().kind == ErrorKind::Timeout) continue;
    if (!data || data->empty()) break;
    output += *data;
    const std::size_t mark = output.rfind(kMark);
    if (mark == std::string::npos || !output.ends_with('\n')) continue;
    if (const auto port = parse_int(trim(output.substr(mark + kMark.size()))))
      return Address{"127.0.0.1", static_cast<int>(*port)};
  }
  return fail(ErrorKind::Unavailable, "the Python host did not start; see {}", options_.log_path);
}

}  // namespace rayscope
