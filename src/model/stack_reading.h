#pragma once

#include "model/stack.h"

// Says what a thread is doing, from its stack.

namespace rayscope {

// The innermost frame of the user's own code. For a thread that Ray or a script started in an
// installed package, it is the innermost frame in that package. Null if the thread is in neither.
const StackFrame* place_of(const ThreadStack& thread);

// The outermost function of that code; empty if there is none.
std::string entry_of(const ThreadStack& thread);

// The thread that runs `function`, such as "Class.method". If none does, this is the likeliest to
// be doing the process's work. Null if no thread is in the user's code.
const ThreadStack* work_thread(const ProcessStack& stack, std::string_view function = "");

bool has_frame_of(const ThreadStack& thread, std::string_view function);
// Whether Ray's worker is running a task, a method or a constructor on it.
bool runs_a_call(const ThreadStack& thread);
// Whether it is a pool's thread that has nothing to do.
bool takes_next_job(const ThreadStack& thread);
// An idle worker's main thread. It waits in epoll, and wakes a hundred times a second to look for
// signals.
bool is_idle_main_loop(const ThreadStack& thread);
// Whether it is the thread on which a worker collects garbage at its raylet's request. That comes
// every 30 s or sooner while work cannot be placed, so to the very processes that are in its way.
bool collects_garbage_for_ray(const ThreadStack& thread);
bool runs_event_loop(const ThreadStack& thread);
// "ray.get" or "ray.wait" if it is inside one of them, and otherwise empty.
std::string_view blocking_ray_call(const ThreadStack& thread);
// Whether its frames name a barrier or a collective operation. They need not, so false proves
// nothing.
bool names_a_collective(const ThreadStack& thread);

// The frames from the user's outermost to the innermost. Threads at one spot have equal ones.
std::string spot_of(const ThreadStack& thread);
// One word for where it is: "all_reduce".
std::string label_of(const ThreadStack& thread);
// "in load_shard (train.py:12), waiting for a lock on /data/cache that pid 7 holds"
std::string describe_thread(const ThreadStack& thread, std::int64_t now_ms);
// Its frames for a report: the user's first, and then those that they called.
std::vector<std::string> frames_for_report(const ThreadStack& thread);

}  // namespace rayscope
