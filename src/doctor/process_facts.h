#pragma once

#include <array>
#include <map>
#include <optional>

#include "model/stack.h"

// The part of a snapshot that is about the inside of processes. Times are by the clock of the
// process's node, so they are compared with its `sampled_ms` or its stack's `taken_ms`.

namespace rayscope {

using ProcessKey = std::pair<std::string, std::int64_t>;  // its node's id and its pid

struct Rise {
  std::int64_t since_ms = 0;  // 0 if the figure has not risen
  double from = 0;
  double per_second = 0;  // 0 unless it is still rising steadily
};

// The fields are the columns of Resource::Processes.
struct ProcessFact {
  std::string id;
  std::string node_id;
  std::int64_t pid = 0;
  std::int64_t root_pid = 0;
  std::string kind;
  std::string name;
  std::string worker_id;
  std::string actor_id;
  std::string job_id;
  bool is_stopped = false;
  std::int64_t start_ms = 0;
  std::int64_t end_ms = 0;
  std::int64_t sampled_ms = 0;
  std::int64_t quiet_since_ms = 0;
  std::int64_t gpu_quiet_since_ms = 0;
  std::optional<std::int64_t> cpu_percent;
  std::int64_t sustained_cpu_percent = 0;
  std::int64_t memory = 0;
  bool memory_includes_objects = false;
  std::int64_t read_rate = 0;
  std::int64_t threads = 0;
  std::int64_t thread_limit = 0;
  std::int64_t threads_left = 0;
  std::int64_t open_files = 0;
  std::int64_t open_files_limit = 0;
  std::map<std::string, std::int64_t> open_file_kinds;
  std::optional<std::int64_t> gpu_percent;
  std::int64_t gpu_memory = 0;
  Rise memory_rise;
  Rise thread_rise;
  Rise open_file_rise;
  std::vector<std::string>
      last_ran;  // newest first; read only for an idle worker with a large heap

  std::int64_t quiet_for_ms() const {
    return quiet_since_ms != 0 ? sampled_ms - quiet_since_ms : 0;
  }
};

// The calls that one actor was sent and that it ended, in each of the last few periods.
struct CallFlow {
  static constexpr std::int64_t kPeriodMs = 10'000;
  static constexpr std::size_t kPeriods = 4;

  std::array<std::int64_t, kPeriods> sent{};
  std::array<std::int64_t, kPeriods> ended{};
  std::map<std::string, std::int64_t> senders;  // by the id of the calls' parent
  std::map<std::string, std::int64_t> methods;
};

}  // namespace rayscope
