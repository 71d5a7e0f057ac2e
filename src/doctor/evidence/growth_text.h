#pragma once

#include "doctor/evidence/workers.h"

namespace rayscope {

// A limit that is further off than this, or than twice as long as the growth has lasted, is no
// cause for alarm yet.
bool is_limit_near(double seconds_left, const ProcessFact& process, const Rise& rise);

// "200", "9.5" or "0.02"
std::string rounded_rate(double per_second);
// "from 60 MiB to 2.1 GiB since 2026-01-31 03:12:05"
std::string describe_memory_rise(const ProcessFact& process);
// Says what the worker runs, and adds its stack if that is in the user's code.
void add_what_it_runs(Finding& finding, const WorkerView& worker);

// A line for each of the node's processes whose memory had risen most by `time_ms`.
std::vector<std::string> who_grew(const Snapshot& snapshot, const std::string& node_id,
                                  std::int64_t time_ms);

}  // namespace rayscope
