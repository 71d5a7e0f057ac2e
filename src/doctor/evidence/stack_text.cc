#include "doctor/evidence/stack_text.h"

#include "base/format.h"
#include "base/text.h"

namespace rayscope {
namespace {

// From "    Class.method (dir/file.py:12)". Older versions of py-spy leave the class out.
struct Frame {
  std::string_view function;
  std::string_view place;

  bool is_in(std::string_view file) const { return place.find(file) != std::string_view::npos; }
};

struct Thread {
  std::string_view title;
  std::vector<Frame> frames;  // innermost first
};

std::vector<Thread> threads_in(std::string_view dump) {
  std::vector<Thread> threads;
  for (const std::string_view line : split(dump, '\n')) {
    const std::size_t place = line.find(" (");
    if (line.starts_with("Thread ")) threads.push_back({line});
    if (threads.empty() || !line.starts_with("    ") || place == std::string_view::npos ||
        !line.ends_with(')'))
      continue;
    threads.back().frames.push_back({split(trim(line.substr(0, place)), '.').back(),
                                     line.substr(place + 2, line.size() - place - 3)});
  }
  return threads;
}

// Names the blocking call that the thread is in; empty if it is in none.
std::string_view call_that_blocks(const Thread& thread) {
  for (const Frame& frame : thread.frames) {
    if (frame.is_in("threading.py:")) continue;
    if (frame.is_in("ray/_private/worker.py:") && frame.function == "get_objects") return "ray.get";
    if (frame.is_in("ray/_private/worker.py:") && frame.function == "wait") return "ray.wait";
    if (frame.is_in("concurrent/futures/_base.py:")) return "a wait for a future";
    break;
  }
  return "";
}

}  // namespace

std::optional<Wait> wait_shown_by(std::string_view dump, std::string_view function) {
  const std::string_view name = split(function, '.').back();
  std::optional<Wait> wait;
  bool loop_is_idle = false;
  for (const Thread& thread : threads_in(dump)) {
    loop_is_idle =
        loop_is_idle || thread.title.find("(idle): \"AsyncIO Thread") != std::string::npos;
    const auto own = std::ranges::find_if(thread.frames, [&](const Frame& frame) {
      return frame.function == name && !frame.is_in("threading.py:") &&
             !frame.is_in("ray/_private/");
    });
    if (own == thread.frames.end()) continue;
    const std::string_view call = call_that_blocks(thread);
    if (call.empty()) return Wait{.is_blocked = false};
    wait = {true, fmt::format("its stack is in {}, from {}", call, own->place)};
  }
  // A suspended coroutine appears on no stack, so an idle event loop is the only sign of it.
  if (!wait && loop_is_idle) wait = {true, "its event loop stands still"};
  return wait;
}

}  // namespace rayscope
