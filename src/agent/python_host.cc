#include "agent/python_host.h"

#include <fcntl.h>

#include "base/counters.h"
#include "base/log.h"
#include "base/text.h"

namespace rayscope {
namespace {

Counter host_starts("python_host_starts", "Starts of the Python host for jobs and profiles.");

constexpr auto kStartTime = 60s;

// The working folder leaves the path first, so that a user's file there hides no module.
constexpr const char* kProgram =
    "import sys; sys.path[:] = filter(None, sys.path); "
    "from rayscope._native.host import main; main()";

}  // namespace

PythonHost::PythonHost(AgentOptions options)
    : options_(std::move(options)),
      jobs_marker_(fmt::format("{}/rayscope_has_jobs_{}", options_.session_dir, options_.node_id)),
      has_dynolog_(find_program("dynolog") && find_program("nvidia-smi")),
      has_jobs_(access(jobs_marker_.c_str(), F_OK) == 0),
      watcher_([this] { return watch(); }) {}

PythonHost::~PythonHost() {
  stopping_ = true;
}

Result<Address> PythonHost::address() {
  if (options_.minimal || options_.python.empty()) {
    return fail(ErrorKind::Unsupported,
                "this needs ray[default] on the node, and an agent started by `rayscope run`");
  }
  const std::scoped_lock lock(mutex_);
  if (process_) {
    const std::optional<int> code = process_->exit_code(Clock::now());
    if (!code) return last_start_;
    log_warning("the Python host ended with code {}; see {}", *code, log_path());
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

void PythonHost::keep_running() {
  if (has_jobs_.exchange(true)) return;
  const FileDescriptor marker(open(jobs_marker_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
  watcher_.wake();
}

Clock::duration PythonHost::watch() {
  if (!has_jobs_ && !has_dynolog_) return 1h;
  std::ignore = address();  // it logs its failures
  return 2s;
}

Result<Address> PythonHost::start() {
  std::vector<std::string> words = {options_.python, "-u", "-c", kProgram};
  words.insert(words.end(),
               {"--gcs-address=" + options_.gcs.to_string(), "--cluster-id=" + options_.cluster_id,
                "--session-name=" + options_.session_name, "--node-ip=" + options_.node_ip,
                "--log-dir=" + options_.log_dir});
  if (has_jobs_) words.emplace_back("--resume-jobs");
  if (has_dynolog_) words.emplace_back("--run-dynolog");
  host_starts.add();
  TRY_ASSIGN(process_, ChildProcess::start(std::move(words), log_path()));
  return await_port();
}

Result<Address> PythonHost::await_port() {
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
    if (const auto port = parse_int(trim(output.substr(mark + kMark.size())))) {
      return Address{"127.0.0.1", static_cast<int>(*port)};
    }
  }
  return fail(ErrorKind::Unavailable, "the Python host did not start; see {}", log_path());
}

std::string PythonHost::log_path() const {
  return options_.log_dir + "/rayscope_python_host.log";
}

}  // namespace rayscope
