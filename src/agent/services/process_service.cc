#include "agent/services/process_service.h"

#include "agent/services/py_spy.h"
#include "base/counters.h"
#include "base/system.h"
#include "ray/agent/process_calls.h"

namespace rayscope {
namespace {

constexpr Millis kSamplePause = 2500ms;

Counter sampling_time("process_sampling_cpu_microseconds",
                      "CPU time spent on reading the figures of processes.");

}  // namespace

ProcessService::ProcessService(const AgentOptions& options, int raylet_pid, RpcServer& server)
    : processes_({}, {raylet_pid, options.is_head, options.session_name}),
      stacks_({},
              [&options](const StackRequest& request, Deadline deadline) {
                return dump_without_pausing(request, options, deadline);
              }),
      history_(options.node_id) {
  serve_processes(server, {[this] {
                             const MutexLock lock(mutex_);
                             return history_.rows();
                           },
                           [this](const auto& requests, Deadline deadline) {
                             return stacks_.look(requests, deadline);
                           },
                           [&options](const ProfileRequest& request) {
                             return profile_without_pausing(request, options);
                           }});
}

void ProcessService::start(const NodeReporter& reporter) {
  sampling_.emplace([this, &reporter] { return sample(reporter); });
}

Clock::duration ProcessService::sample(const NodeReporter& reporter) {
  const Clock::duration cpu_before = thread_cpu_time();
  const NodeReporter::Latest known = reporter.latest();
  std::vector<ProcessReading> readings = processes_.read(known.raylet_pids, known.accelerators);
  for (ProcessReading& reading : readings)
    reading.collector_cpu_seconds = stacks_.collector_cpu_seconds(reading.pid, reading.start_mark);
  const MutexLock lock(mutex_);
  history_.add(unix_ms(), std::move(readings));
  sampling_time.add((thread_cpu_time() - cpu_before) / 1us);
  return kSamplePause;
}

}  // namespace rayscope
