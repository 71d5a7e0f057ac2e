#include "agent/services/python_host.h"

#include <fcntl.h>

#include "ray/gcs/job_calls.h"

namespace rayscope {

PythonHost::PythonHost(AgentOptions options, Credentials credentials)
    : options_(std::move(options)),
      gcs_(options_.gcs, std::move(credentials)),
      jobs_marker_(fmt::format("{}/rayscope_has_jobs_{}", options_.session_dir, options_.node_id)),
      has_dynolog_(find_program("dynolog") && find_program("nvidia-smi")),
      has_jobs_(access(jobs_marker_.c_str(), F_OK) == 0),
      host_({.python = options_.minimal ? "" : options_.python,
             .module = "rayscope._native.host",
             .log_path = options_.log_dir + "/rayscope_python_host.log",
             .flags = [this] { return flags(); },
             .must_run = [this] { return has_jobs_ || has_dynolog_; },
             .may_stop = [this] { return may_stop(); }}) {}

void PythonHost::keep_running() {
  if (has_jobs_.exchange(true)) return;
  const FileDescriptor marker(open(jobs_marker_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
  host_.wake();
}

std::vector<std::string> PythonHost::flags() const {
  std::vector<std::string> words = {
      "--gcs-address=" + options_.gcs.to_string(), "--cluster-id=" + options_.cluster_id,
      "--session-name=" + options_.session_name, "--node-ip=" + options_.node_ip,
      "--log-dir=" + options_.log_dir};
  if (has_jobs_) words.emplace_back("--resume-jobs");
  if (has_dynolog_) words.emplace_back("--run-dynolog");
  return words;
}

bool PythonHost::may_stop() {
  if (has_dynolog_) return false;
  if (!has_jobs_) return true;
  const auto unfinished = has_unfinished_jobs(gcs_, after(2s));
  if (!unfinished || *unfinished) return false;
  has_jobs_ = false;
  unlink(jobs_marker_.c_str());
  return true;
}

}  // namespace rayscope
