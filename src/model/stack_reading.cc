#include "model/stack_reading.h"

#include <re2/re2.h>

#include <algorithm>
#include <ranges>
#include <span>

#include "base/format.h"
#include "base/text.h"
#include "base/units.h"

namespace rayscope {
namespace {

constexpr std::size_t kReportedFrames = 12;
constexpr std::ptrdiff_t kCalleesAtEachEnd = 2;

// Older versions of py-spy and Python leave the class out, so only the last part can be compared.
std::string_view bare_name(std::string_view function) {
  return function.substr(function.rfind('.') + 1);
}

std::string_view package_of(const StackFrame& frame) {
  return std::string_view(frame.file).substr(0, frame.file.find('/'));
}

// The frames that the thread's place called, innermost first.
std::span<const StackFrame> callees_of(const ThreadStack& thread) {
  const StackFrame* place = place_of(thread);
  return {thread.frames.data(),
          place != nullptr ? place : thread.frames.data() + thread.frames.size()};
}

// Those of the callees that are not decorators, innermost first.
std::vector<const StackFrame*> plain_callees(const ThreadStack& thread) {
  std::vector<const StackFrame*> frames;
  for (const StackFrame& frame : callees_of(thread)) {
    if (frame.function.find('<') == std::string::npos &&
        bare_name(frame.function).find("wrap") == std::string_view::npos)
      frames.push_back(&frame);
  }
  return frames;
}

// The function that the user's code called; null if that has no Python frame.
const StackFrame* called_function(const ThreadStack& thread) {
  const std::vector<const StackFrame*> frames = plain_callees(thread);
  return frames.empty() ? nullptr : frames.back();
}

std::string describe_wait(const ThreadStack& thread, std::int64_t now_ms) {
  if (const std::string_view call = blocking_ray_call(thread); !call.empty())
    return fmt::format("waiting in {}", call);
  const bool is_pythons_wait = !thread.frames.empty() && thread.frames[0].file == "threading.py";
  switch (thread.wait) {
    case ThreadWait::None:
      return "running";
    case ThreadWait::Sleep:
      return thread.wakes_at_ms < now_ms + 2000
                 ? "sleeping"
                 : "sleeping for another " +
                       format_duration(static_cast<double>(thread.wakes_at_ms - now_ms));
    case ThreadWait::Lock:
      return is_pythons_wait ? "waiting for another thread" : "waiting for a lock";
    case ThreadWait::Signal:
      return thread.wants_gil ? "waiting for the GIL" : "waiting for another thread";
    case ThreadWait::FileLock:
      return fmt::format(
          "waiting for a file lock on {}{}", thread.wait_object,
          thread.holder_pid > 0 ? fmt::format(" that pid {} holds", thread.holder_pid) : "");
    case ThreadWait::Socket:
      return "waiting on a socket";
    case ThreadWait::Pipe:
      return "waiting on a pipe";
    case ThreadWait::Input:
      return "waiting on a socket or pipe";
    case ThreadWait::Child:
      return "waiting for a child process";
    case ThreadWait::File:
      return "waiting on the file " + thread.wait_object;
    case ThreadWait::Unknown:
      break;
  }
  return thread.is_active ? "running" : "waiting";
}

}  // namespace

const StackFrame* place_of(const ThreadStack& thread) {
  const std::vector<StackFrame>& frames = thread.frames;
  if (const auto own = std::ranges::find(frames, FrameOrigin::User, &StackFrame::origin);
      own != frames.end())
    return &*own;
  const auto outward = frames | std::views::reverse;
  const auto entry = std::ranges::find(outward, FrameOrigin::Library, &StackFrame::origin);
  const bool ray_started_it =
      std::ranges::find(outward.begin(), entry, FrameOrigin::Ray, &StackFrame::origin) != entry;
  if (entry == outward.end() || !(ray_started_it || thread.is_main())) return nullptr;
  return &*std::ranges::find(frames, package_of(*entry), package_of);
}

std::string entry_of(const ThreadStack& thread) {
  const StackFrame* place = place_of(thread);
  const auto outward = thread.frames | std::views::reverse;
  return place != nullptr ? std::ranges::find(outward, place->origin, &StackFrame::origin)->function
                          : "";
}

bool has_frame_of(const ThreadStack& thread, std::string_view function) {
  return std::ranges::any_of(thread.frames, [&](const StackFrame& frame) {
    return frame.origin != FrameOrigin::Python && !frame.file.starts_with("ray/_private/") &&
           bare_name(frame.function) == bare_name(function);
  });
}

bool runs_a_call(const ThreadStack& thread) {
  return place_of(thread) != nullptr &&
         std::ranges::any_of(thread.frames, [](const StackFrame& frame) {
           const std::string_view name = bare_name(frame.function);
           return frame.origin == FrameOrigin::Ray &&
                  (name == "main_loop" || name == "actor_method_executor" ||
                   name == "_resume_span");
         });
}

bool takes_next_job(const ThreadStack& thread) {
  return !thread.frames.empty() && thread.frames[0].file == "concurrent/futures/thread.py" &&
         thread.frames[0].function == "_worker";
}

bool is_idle_main_loop(const ThreadStack& thread) {
  return !thread.frames.empty() && thread.frames[0].origin == FrameOrigin::Ray &&
         thread.frames[0].function.ends_with("main_loop");
}

bool collects_garbage_for_ray(const ThreadStack& thread) {
  return std::ranges::count(thread.frames, "ray/_private/gc_collect_manager.py",
                            &StackFrame::file) > 0;
}

bool runs_event_loop(const ThreadStack& thread) {
  return thread.name.starts_with("AsyncIO Thread");
}

const ThreadStack* work_thread(const ProcessStack& stack, std::string_view function) {
  const auto rank = [&](const ThreadStack& thread) {
    const bool ray_started_it =
        std::ranges::count(thread.frames, FrameOrigin::Ray, &StackFrame::origin) > 0;
    return std::tuple(place_of(thread) != nullptr,
                      !function.empty() && has_frame_of(thread, function),
                      runs_a_call(thread) || thread.is_main(), ray_started_it, -thread.id);
  };
  const auto best = std::ranges::max_element(stack.threads, {}, rank);
  return best != stack.threads.end() && place_of(*best) != nullptr ? &*best : nullptr;
}

std::string_view blocking_ray_call(const ThreadStack& thread) {
  if (thread.frames.empty() || thread.frames[0].file != "ray/_private/worker.py") return "";
  const std::string_view name = bare_name(thread.frames[0].function);
  return name == "get_objects" ? "ray.get" : (name == "wait" ? "ray.wait" : "");
}

bool names_a_collective(const ThreadStack& thread) {
  static const RE2 kFunction(
      "(?i)all_?reduce|all_?gather|reduce_?scatter|all_?to_?all|barrier|broadcast|rendezvous|"
      "init_process_group|collective|across_ranks");
  static const RE2 kFile("distributed_c10d|/collective");
  const StackFrame* place = place_of(thread);
  const auto is_named = [](const StackFrame& frame) {
    return RE2::PartialMatch(frame.function, kFunction) ||
           (frame.origin != FrameOrigin::User && RE2::PartialMatch(frame.file, kFile));
  };
  return place != nullptr &&
         (is_named(*place) || std::ranges::any_of(callees_of(thread), is_named));
}

std::string spot_of(const ThreadStack& thread) {
  const StackFrame* place = place_of(thread);
  std::string spot;
  for (const StackFrame& frame : thread.frames) {
    if (place != nullptr && &frame >= place && frame.origin == place->origin)
      spot += frame.to_string();
  }
  return spot;
}

std::string label_of(const ThreadStack& thread) {
  const StackFrame* place = place_of(thread);
  if (place == nullptr) return "no code of the user's";
  const StackFrame* called = called_function(thread);
  const bool is_telling = called != nullptr && called->origin != FrameOrigin::Python &&
                          !called->file.starts_with("ray/_private/") &&
                          !bare_name(called->function).starts_with('_');
  if (!is_telling && place->function == "<module>")
    return place->file.substr(place->file.rfind('/') + 1);
  const std::string_view name = (is_telling ? called : place)->function;
  constexpr std::string_view kLocals = "<locals>.";
  const std::size_t nested = name.rfind(kLocals);
  return std::string(name.substr(nested == std::string_view::npos ? 0 : nested + kLocals.size()));
}

std::string describe_thread(const ThreadStack& thread, std::int64_t now_ms) {
  const StackFrame* place = place_of(thread);
  if (place == nullptr) return describe_wait(thread, now_ms);
  const StackFrame* called = called_function(thread);
  const bool is_shown = called != nullptr && !called->file.starts_with("ray/_private/");
  return fmt::format("in {}{}, {}", is_shown ? called->function + ", called from " : "",
                     place->to_string(), describe_wait(thread, now_ms));
}

std::vector<std::string> frames_for_report(const ThreadStack& thread) {
  const StackFrame* place = place_of(thread);
  std::vector<std::string> lines;
  for (const StackFrame& frame : thread.frames) {
    const bool is_shown = place == nullptr || (&frame >= place && frame.origin == place->origin);
    if (is_shown && lines.size() < kReportedFrames) lines.push_back(frame.to_string());
  }
  if (place == nullptr) return lines;
  std::vector<const StackFrame*> callees = plain_callees(thread);
  if (std::ssize(callees) > 2 * kCalleesAtEachEnd)
    callees.erase(callees.begin() + kCalleesAtEachEnd, callees.end() - kCalleesAtEachEnd);
  for (const StackFrame* frame : callees | std::views::reverse)
    lines.push_back("inside " + frame->to_string());
  return lines;
}

}  // namespace rayscope
