#include "model/stack.h"

#include <algorithm>

#include "model/resource.h"

namespace rayscope {
namespace {

constexpr std::array<std::pair<std::string_view, std::int64_t ThreadStack::*>, 8> kThreadNumbers = {
    {{"id", &ThreadStack::id},
     {"holder_pid", &ThreadStack::holder_pid},
     {"wakes_at_ms", &ThreadStack::wakes_at_ms},
     {"same_since_ms", &ThreadStack::same_since_ms},
     {"entered_ms", &ThreadStack::entered_ms},
     {"quiet_since_ms", &ThreadStack::quiet_since_ms},
     {"parked_since_ms", &ThreadStack::parked_since_ms},
     {"gil_since_ms", &ThreadStack::gil_since_ms}}};
constexpr std::array<std::pair<std::string_view, bool ThreadStack::*>, 4> kThreadFlags = {
    {{"is_active", &ThreadStack::is_active},
     {"holds_gil", &ThreadStack::holds_gil},
     {"is_working", &ThreadStack::is_working},
     {"wants_gil", &ThreadStack::wants_gil}}};

// A name from a later release reads as the first value.
template <typename Enum, std::size_t kCount>
Enum value_named(const std::array<std::string_view, kCount>& names, const Json& name) {
  return static_cast<Enum>((std::ranges::find(names, text_of(name)) - names.begin()) % kCount);
}

void write_thread(JsonWriter& out, const ThreadStack& thread) {
  out.begin_object().key("name").text(thread.name);
  out.key("wait").text(kThreadWaitNames.at(static_cast<std::size_t>(thread.wait)));
  out.key("wait_object").text(thread.wait_object);
  for (const auto& [name, field] : kThreadNumbers) {
    if (thread.*field != 0) out.key(name).integer(thread.*field);
  }
  for (const auto& [name, field] : kThreadFlags) {
    if (thread.*field) out.key(name).boolean(true);
  }
  write_frames(out.key("frames"), thread.frames);
  out.end_object();
}

ThreadStack read_thread(const Json& json) {
  ThreadStack thread{.name = std::string(text_of(member(json, "name"))),
                     .wait = value_named<ThreadWait>(kThreadWaitNames, member(json, "wait")),
                     .wait_object = std::string(text_of(member(json, "wait_object")))};
  for (const auto& [name, field] : kThreadNumbers)
    thread.*field = std::max<std::int64_t>(0, integer_of(member(json, name)).value_or(0));
  for (const auto& [name, field] : kThreadFlags) thread.*field = member(json, name) == true;
  for (const Json& frame : elements(member(json, "frames"))) {
    thread.frames.push_back({std::string(text_of(member(frame, "function"))),
                             std::string(text_of(member(frame, "file"))),
                             integer_of(member(frame, "line")).value_or(0),
                             value_named<FrameOrigin>(kFrameOriginNames, member(frame, "origin"))});
  }
  return thread;
}

}  // namespace

std::string StackFrame::to_string() const {
  const std::string_view shown =
      std::string_view(file).substr(origin == FrameOrigin::User ? file.rfind('/') + 1 : 0);
  return fmt::format("{} ({}:{})", function, shown, line);
}

void write_frames(JsonWriter& out, const std::vector<StackFrame>& frames) {
  out.begin_array();
  for (const StackFrame& frame : frames) {
    out.begin_object().key("function").text(frame.function).key("file").text(frame.file);
    out.key("line").integer(frame.line);
    out.key("origin").text(kFrameOriginNames.at(static_cast<std::size_t>(frame.origin)));
    out.end_object();
  }
  out.end_array();
}

Row stack_row(const ProcessStack& stack) {
  JsonWriter threads;
  threads.begin_array();
  for (const ThreadStack& thread : stack.threads) write_thread(threads, thread);
  return RowBuilder(Resource::Stacks)
      .set("node_id", stack.node_id)
      .integer("pid", stack.pid)
      .integer("taken_ms", stack.taken_ms)
      .flag("is_measured", stack.is_measured)
      .text("problem", stack.problem)
      .set("threads", threads.end_array().take())
      .take();
}

ProcessStack stack_of(const Record& row) {
  ProcessStack stack{row.text("node_id"), row.integer("pid"), row.integer("taken_ms"),
                     row.flag("is_measured"), row.text("problem")};
  const Json threads = row.json("threads");
  for (const Json& thread : elements(threads)) stack.threads.push_back(read_thread(thread));
  return stack;
}

}  // namespace rayscope
