#include "analysis/chrome_trace.h"

#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "model/query.h"
#include "model/row_json.h"

namespace rayscope {
namespace {

struct Span {
  std::string kind;
  std::string name;
  Interval time_us;
};

// In whole microseconds: with fractions, a reader's `ts + dur` can round past the next span's
// start.
Interval interval_of(double start_ms, double end_ms) {
  const auto to_us = [](double ms) { return std::llround(std::clamp(ms * 1000, 0.0, 1e18)); };
  return {to_us(start_ms), to_us(std::max(start_ms, end_ms))};
}

// Returns the task's spans, with outer spans before those inside them.
std::vector<Span> spans_of(const Record& task, const Json& profile) {
  std::vector<Span> spans;
  for (const Json& event : elements(member(profile, "events"))) {
    const std::string kind(text_of(member(event, "event_name")));
    const std::string name(text_of(member(member(event, "extra_data"), "name")));
    const double start_ms = number_of(member(event, "start_time")).value_or(0);
    const double end_ms = number_of(member(event, "end_time")).value_or(start_ms);
    spans.push_back({kind, name.empty() ? kind : name, interval_of(start_ms, end_ms)});
  }
  // A worker reports the task's own span when it ends, so one that hangs or crashed has none.
  const auto is_own = [](const Span& span) { return span.kind.starts_with("task::"); };
  if (std::ranges::none_of(spans, is_own) && task.text("type") != "DRIVER_TASK" &&
      task.has("start_time_ms")) {
    const auto start_ms = static_cast<double>(task.integer("start_time_ms"));
    Interval whole =
        interval_of(start_ms, start_ms + static_cast<double>(task.integer("duration_ms")));
    // The row's times are coarser than those of the task's parts, and may be from another clock.
    for (const Span& part : spans)
      whole = {std::min(whole.start, part.time_us.start), std::max(whole.end, part.time_us.end)};
    spans.push_back({"task::" + task.text("name"), task.text("name"), whole});
  }
  // Workers report spans in the order of their ends, so of two with the same times the later is the
  // outer.
  std::ranges::reverse(spans);
  std::ranges::stable_sort(spans, TraceLanes::comes_before, &Span::time_us);
  return spans;
}

// The row of a constructor or a driver does not say where it ran, but its spans do.
std::string worker_name(const Record& task, const Json& profile) {
  const std::string id = task.has("worker_id")
                             ? task.text("worker_id")
                             : std::string(text_of(member(profile, "component_id")));
  if (id.empty() && !task.has("actor_id") && task.text("type") != "DRIVER_TASK") return "no worker";
  return (task.text("type") == "DRIVER_TASK" ? "driver:" : "worker:") +
         (id.empty() ? "of actor " + task.text("actor_id") : id);
}

}  // namespace

std::vector<const Column*> ChromeTrace::columns() {
  return columns_named(spec_of(Resource::Tasks),
                       {"task_id", "attempt_number", "name", "func_or_class_name", "type", "state",
                        "job_id", "actor_id", "node_id", "worker_id", "creation_time_ms",
                        "start_time_ms", "end_time_ms", "duration_ms", "profiling_data"});
}

void ChromeTrace::add(const Record& task) {
  const Json profile = task.json("profiling_data");
  std::vector<Span> spans = spans_of(task, profile);
  if (task.text("type") == "DRIVER_TASK") {
    // A driver lasts as long as its job, and has a span for each task that it submitted.
    std::erase_if(spans, [this](const Span& span) {
      return span.time_us.end / 1000 < period_.from || span.time_us.start / 1000 > period_.to;
    });
    if (spans.empty()) return;
  }
  const std::int64_t pid =
      pid_of(task.has("node_id") ? node_ips_[task.text("node_id")]
                                 : std::string(text_of(member(profile, "node_ip_address"))));
  const std::string name = worker_name(task, profile);
  Worker& worker = workers_[{pid, name}];
  if (spans.empty()) {
    if (!worker.marks) {
      worker.marks = {pid, next_tid_++};
      write_name(*worker.marks, "thread_name", name + " (no start)");
    }
    std::int64_t ms = task.integer(task.has("end_time_ms") ? "end_time_ms" : "creation_time_ms");
    if (ms == 0) ms = now_ms_;
    const auto at = static_cast<double>(ms);
    return write_span(*worker.marks, "no_start", task.text("name"), interval_of(at, at), task);
  }
  std::vector<Interval> times(spans.size());
  std::ranges::transform(spans, times.begin(), &Span::time_us);
  const std::vector<std::size_t> lanes = worker.lanes.place(times);
  for (std::size_t i = 0; i < spans.size(); ++i) {
    if (lanes[i] == worker.threads.size()) {
      worker.threads.push_back({pid, next_tid_++});
      write_name(worker.threads.back(), "thread_name",
                 lanes[i] == 0 ? name : fmt::format("{} ({})", name, lanes[i] + 1));
    }
    write_span(worker.threads[lanes[i]], spans[i].kind, spans[i].name, times[i], task);
  }
}

void ChromeTrace::write_span(const Thread& thread, std::string_view kind, std::string_view name,
                             Interval time_us, const Record& task) {
  JsonWriter out = begin(thread, "X", name);
  out.key("cat").text(kind);
  out.key("ts").integer(time_us.start).key("dur").integer(time_us.end - time_us.start);
  out.key("args").begin_object();
  for (const char* column :
       {"task_id", "attempt_number", "job_id", "actor_id", "func_or_class_name", "state"}) {
    write_value(out.key(column), spec_of(Resource::Tasks).column(column), task.value(column));
  }
  finish(out);
}

std::int64_t ChromeTrace::pid_of(const std::string& ip) {
  const auto [node, is_new] = pids_.try_emplace(ip, std::ssize(pids_) + 1);
  if (is_new)
    write_name({node->second, next_tid_}, "process_name",
               ip.empty() ? "Unknown node" : "Node " + ip);
  return node->second;
}

JsonWriter ChromeTrace::begin(const Thread& thread, std::string_view phase, std::string_view name) {
  JsonWriter out;
  out.begin_object().key("ph").text(phase).key("name").text(name);
  out.key("pid").integer(thread.pid).key("tid").integer(thread.tid);
  return out;
}

void ChromeTrace::finish(JsonWriter& out) {
  text_ += std::exchange(is_first_, false) ? "\n" : ",\n";
  text_ += out.end_object().end_object().take();
}

void ChromeTrace::write_name(const Thread& thread, std::string_view kind, const std::string& name) {
  finish(begin(thread, "M", kind).key("args").begin_object().key("name").text(name));
}

}  // namespace rayscope
