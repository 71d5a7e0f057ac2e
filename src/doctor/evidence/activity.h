#pragma once

#include "doctor/evidence/workers.h"

// Says what a worker is doing, as far as that was measured.

namespace rayscope {

enum class Activity : std::uint8_t {
  Unmeasured,
  Unsettled,  // it is being measured, and the figures so far could mean either
  Idle,
  Waiting,  // a thread is in the user's code, and does no work
  Busy,
};

// For a worker with no running call. Libraries work in threads that Ray's tables do not show.
Activity activity_between_calls(const WorkerView* worker);
// One look may fall between two calls. Where the agent keeps no earlier look, one has to do.
bool was_idle_at_every_look(const WorkerView& worker, std::int64_t for_ms);

// "It is in f (a.py:3), waiting on a socket, and has stood still for at least 20s." Empty if no
// stack shows the user's code.
std::string describe_work(const WorkerView& worker, const ThreadStack* thread);
// "Pid 12 uses 3% CPU and 120 MiB." Empty if it was not measured.
std::string describe_figures(const WorkerView& worker);

// The thread that keeps the GIL, with no break, at one spot; null if there is none.
const ThreadStack* gil_keeper(const WorkerView& worker);
// Whether another thread is seen to wait for it.
bool is_gil_wanted(const WorkerView& worker);

// Whether a thread is in its event loop's way, or keeps the GIL.
bool may_starve_its_calls(const WorkerView& worker);

// Whether it is a worker for tasks that has had none for a while, and keeps much memory.
bool has_idle_heap(const WorkerView& worker);
// Whether its memory, threads or descriptors are rising, or the last are nearly used up.
bool grows_or_runs_out(const ProcessFact& process);

// Whether it runs a constructor or a call that is named for loading.
bool is_loading(const WorkerView& worker);

}  // namespace rayscope
