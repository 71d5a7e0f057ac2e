#include "doctor/evidence/stack_waits.h"

#include "base/format.h"
#include "model/stack_reading.h"

namespace rayscope {
namespace {

// Names the wait for a result that the thread is in; empty if it is in none.
std::string_view wait_for_a_result(const ThreadStack& thread) {
  const auto caller = std::ranges::find_if(
      thread.frames, [](const StackFrame& frame) { return frame.file != "threading.py"; });
  const bool awaits_future =
      caller != thread.frames.end() && caller->file == "concurrent/futures/_base.py";
  return awaits_future ? "a wait for a future" : blocking_ray_call(thread);
}

}  // namespace

std::optional<Wait> wait_shown_by(const ProcessStack& stack, std::string_view function) {
  std::optional<Wait> wait;
  bool loop_is_idle = false;
  for (const ThreadStack& thread : stack.threads) {
    loop_is_idle =
        loop_is_idle || (runs_event_loop(thread) && !thread.is_active && !thread.is_working);
    const StackFrame* place = place_of(thread);
    if (place == nullptr || !has_frame_of(thread, function)) continue;
    const std::string_view call = wait_for_a_result(thread);
    if (call.empty()) return Wait{.is_blocked = false};
    wait = {true, fmt::format("its stack is in {}, from {}", call, place->to_string())};
  }
  // A suspended coroutine appears on no stack, so an idle event loop is the only sign of it.
  if (!wait && loop_is_idle) wait = {true, "its event loop stands still"};
  return wait;
}

}  // namespace rayscope
