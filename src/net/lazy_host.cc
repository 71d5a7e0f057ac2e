#include "net/lazy_host.h"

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
  const std::scoped_lock lock(mutex_);
  TRY_ASSIGN(const Address address, ensure_running());
  watcher_.wake();
  return Lease{address, use};
}

Result<HttpResponse> LazyHost::proxy(const HttpRequest& request) {
  TRY_ASSIGN(const Lease held, lease());
  // The client's Host has been checked here, and the host takes only its own address for one.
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
  const std::scoped_lock lock(mutex_);
  const bool is_idle = last_use_.use_count() == 1 && Clock::now() > last_use_->load() + idle_time_;
  if (process_ && is_idle) {
    if (options_.may_stop()) process_.reset();
    *last_use_ = Clock::now();
  }
  if (options_.must_run()) std::ignore = ensure_running();  // it logs its failures
  return process_ || options_.must_run() ? Clock::duration(2s) : 1h;
}

Result<Address> LazyHost::ensure_running() {
  if (options_.python.empty()) {
    return fail(ErrorKind::Unsupported,
                "this needs ray[default] on the node, which must be started by `rayscope run`");
  }
  if (process_) {
    const std::optional<int> code = process_->exit_code(Clock::now());
    if (!code) return last_start_;
    log_warning("the Python host ended with code {}; see {}", *code, options_.log_path);
  } else if (Clock::now() < next_start_) {
    return last_start_;
  }
  last_start_ = start();
  if (last_start_) {
    failed_starts_ = 0;
  } else {
    process_.reset();
    next_start_ = after(2s * std::min(++failed_starts_, 30));
    if (failed_starts_ == 1) log_error("{}", last_start_.error().message);
  }
  return last_start_;
}

Result<Address> LazyHost::start() {
  // The working folder leaves the path first, so that a user's file there hides no module.
  std::vector<std::string> words = {
      options_.python, "-u", "-c",
      fmt::format("import sys; sys.path[:] = filter(None, sys.path); from {} import main; main()",
                  options_.module)};
  std::ranges::move(options_.flags(), std::back_inserter(words));
  host_starts.add();
  TRY_ASSIGN(process_, ChildProcess::start(std::move(words), options_.log_path));
  return await_port();
}

Result<Address> LazyHost::await_port() {
  // Whatever runs at Python's start may print too, so the line is marked.
  constexpr std::string_view kMark = "\nrayscope-port ";
  std::string output;
  const Deadline deadline = after(kStartTime);
  while (!stopping_ && Clock::now() < deadline && output.size() < (1U << 20U)) {
    const Result<std::string> data = process_->read_some(sooner(deadline, 100ms));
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
