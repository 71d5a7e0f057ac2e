#include "model/py_spy_text.h"

#include <re2/re2.h>

#include <ranges>

#include "base/format.h"
#include "base/text.h"
#include "model/traceback.h"

namespace rayscope {
namespace {

constexpr std::size_t kMaxDumpedThreads = 500;
constexpr std::ptrdiff_t kFramesAtEachEnd = 50;

StackFrame frame_in(std::string function, std::string_view path, std::int64_t line) {
  static const RE2 kPackage(".*/(?:site|dist)-packages/(.*)");
  static const RE2 kPython(R"((?:.*/lib(?:64)?/python3\.\d+t?/(.*))|(<frozen .*))");
  // Ray's own agent gives shortened names, in which only the name tells Python's modules apart.
  static const RE2 kWaitingModule(
      R"((?:threading|queue|selectors|socket|socketserver|ssl|subprocess|contextlib|runpy)\.py|)"
      R"((?:asyncio|concurrent|multiprocessing|http|urllib|logging|re|json|importlib)/.*)");
  StackFrame frame{std::move(function), std::string(path), line};
  std::string inside;
  std::string frozen;
  if (RE2::FullMatch(frame.file, kPackage, &inside)) {
    frame.file = inside;
    frame.origin = FrameOrigin::Library;
  } else if (RE2::FullMatch(frame.file, kPython, &inside, &frozen)) {
    frame.file = inside + frozen;
    frame.origin = FrameOrigin::Python;
  } else if (RE2::FullMatch(frame.file, kWaitingModule)) {
    frame.origin = FrameOrigin::Python;
  }
  if (frame.file.starts_with("ray/") || is_rays_own_file(path)) frame.origin = FrameOrigin::Ray;
  return frame;
}

std::optional<StackFrame> parse_frame(std::string_view text) {
  static const RE2 kFrame(R"((.+?) \((.*?)(?::(-?\d{1,9}))?\))");
  std::string function;
  std::string path;
  std::string line;
  if (!RE2::FullMatch(valid_utf8(text), kFrame, &function, &path, &line)) return std::nullopt;
  return frame_in(std::move(function), path, parse_int(line).value_or(0));
}

std::optional<ThreadStack> parse_thread_title(std::string_view line) {
  static const RE2 kTitle(R"re(Thread (\w+)(?: \(([a-z+]*)\))?(?:: "(.*)")?)re");
  std::string id;
  std::string status;
  std::string name;
  if (!RE2::FullMatch(valid_utf8(line), kTitle, &id, &status, &name)) return std::nullopt;
  return ThreadStack{.id = parse_int(id).value_or(0),
                     .name = name,
                     .is_active = status.starts_with("active"),
                     .holds_gil = status.ends_with("gil")};
}

void drop_middle_frames(std::vector<ThreadStack>& threads) {
  for (ThreadStack& thread : threads) {
    if (std::vector<StackFrame>& frames = thread.frames; std::ssize(frames) > 2 * kFramesAtEachEnd)
      frames.erase(frames.begin() + kFramesAtEachEnd, frames.end() - kFramesAtEachEnd);
  }
}

}  // namespace

std::vector<ThreadStack> parse_stack_dump(std::string_view dump) {
  std::vector<ThreadStack> threads;
  for (const std::string_view line : split(dump, '\n')) {
    if (line.starts_with("Thread ")) {
      if (threads.size() == kMaxDumpedThreads) break;
      if (auto thread = parse_thread_title(line)) threads.push_back(*std::move(thread));
    } else if (!threads.empty() && line.starts_with("    ")) {
      if (auto frame = parse_frame(trim(line))) threads.back().frames.push_back(*std::move(frame));
    }
  }
  drop_middle_frames(threads);
  return threads;
}

Result<std::vector<ThreadStack>> parse_json_stack_dump(std::string_view dump) {
  // Warnings, from py-spy or sudo, may come first.
  const Result<Json> traces =
      parse_json(dump.substr(dump.starts_with('[') ? 0 : dump.find("\n[\n") + 1));
  if (!traces) return fail(ErrorKind::Internal, "py-spy printed no stack: {}", shortened(dump));
  std::vector<ThreadStack> threads;
  // py-spy lists the newest first, and the oldest are the ones that started the others.
  for (const Json& trace :
       elements(*traces) | std::views::reverse | std::views::take(kMaxDumpedThreads)) {
    ThreadStack& thread = threads.emplace_back(
        ThreadStack{.id = integer_of(member(trace, "os_thread_id")).value_or(0),
                    .name = std::string(text_of(member(trace, "thread_name"))),
                    .is_active = member(trace, "active") == true,
                    .holds_gil = member(trace, "owns_gil") == true});
    for (const Json& frame : elements(member(trace, "frames"))) {
      thread.frames.push_back(frame_in(std::string(text_of(member(frame, "name"))),
                                       text_of(member(frame, "filename")),
                                       integer_of(member(frame, "line")).value_or(0)));
    }
  }
  drop_middle_frames(threads);
  return threads;
}

std::vector<ProfileSample> parse_raw_profile(std::string_view text, int rate) {
  std::vector<ProfileSample> samples;
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t space = line.rfind(' ');
    const auto count =
        space == std::string_view::npos ? std::nullopt : parse_int(line.substr(space + 1));
    if (!count || *count <= 0 || line.starts_with("py-spy>")) continue;
    ProfileSample sample{.milliseconds = static_cast<double>(*count) * 1000 / rate};
    std::size_t startup_frames = 0;
    bool has_left_startup = false;
    for (const std::string_view part : split(line.substr(0, space), ';')) {
      const auto frame = parse_frame(part);
      if (!frame) continue;
      sample.frames.push_back(frame->to_string());
      has_left_startup = has_left_startup || frame->origin == FrameOrigin::User ||
                         frame->origin == FrameOrigin::Library;
      if (!has_left_startup) ++startup_frames;
    }
    // The frames through which Ray and Python reach a task's code are the same for every task.
    if (has_left_startup)
      sample.frames.erase(sample.frames.begin(), sample.frames.begin() + startup_frames);
    if (!sample.frames.empty()) samples.push_back(std::move(sample));
  }
  return samples;
}

std::string explain_py_spy_failure(std::string_view output) {
  const std::string lowered = to_lower(output);
  const auto says = [&](std::string_view words) {
    return lowered.find(words) != std::string::npos;
  };
  if (says("permission") || says("not permitted")) {
    return "py-spy may not read the process. Run Ray and its drivers as one user, and set "
           "kernel.yama.ptrace_scope to 0 or add the SYS_PTRACE capability";
  }
  if (says("not installed")) return "py-spy is not installed on its node: pip install py-spy";
  if (says("no such process") || says("no such file") || says("process exited"))
    return std::string(kProcessEnded);
  if (says("find python version") || says("python interpreter")) return std::string(kNotPython);
  const std::size_t error = output.rfind("Error: ");
  const std::string_view reason = trim(output.substr(error == std::string_view::npos ? 0 : error));
  return fmt::format("py-spy failed: {}", shortened(reason.substr(0, reason.find('\n'))));
}

}  // namespace rayscope
