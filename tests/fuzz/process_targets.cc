// What comes from inside processes: stacks, profiles, command lines and the rows of agents.

#include "analysis/flame_graph.h"
#include "analysis/stack_groups.h"
#include "base/text.h"
#include "doctor/evidence/stack_waits.h"
#include "fuzz/targets.h"
#include "model/py_spy_text.h"
#include "model/row_json.h"
#include "model/stack_reading.h"
#include "processes/process_names.h"
#include "processes/rays_node_stats.h"
#include "processes/thread_probe.h"

namespace rayscope::fuzz {
namespace {

void read_stack(const ProcessStack& stack) {
  for (const ThreadStack& thread : stack.threads) {
    describe_thread(thread, 0);
    frames_for_report(thread);
    names_a_collective(thread);
  }
  wait_shown_by(stack, "A.f");
  const std::vector<ChosenProcess> processes(1);
  summarize_stacks(fold_stacks(processes, {stack}));
}

void py_spy_text(std::string_view input) {
  const ProcessStack stack{.threads = parse_stack_dump(input)};
  read_stack(stack);
  const ProcessStack again = stack_of(whole_record(Resource::Stacks, stack_row(stack)));
  require(std::ranges::equal(stack.threads, again.threads, {}, &ThreadStack::frames,
                             &ThreadStack::frames),
          "frames come back from a row");
  if (const auto threads = parse_json_stack_dump(input)) read_stack({.threads = *threads});
  explain_py_spy_failure(input);
  FlameGraph graph;
  graph.add(std::string(input.substr(0, 8)), parse_raw_profile(input, 100));
  require(parse_json(graph.to_speedscope("")).has_value(), "a profile is JSON");
  require(graph.to_svg(input).find("<script") == std::string::npos, "an image holds no script");
}

void proc_text(std::string_view input) {
  std::vector<std::string> command;
  for (const std::string_view word : split(input, '\n')) command.emplace_back(word);
  name_of_command(command);
  daemon_name(command);
  command_for_display(command);
  require(file_lock_holder(input, 7) >= 0, "a holder is a pid, or 0");
}

void agents_rows(std::string_view input) {
  if (const auto rows = rows_from_json(Resource::Stacks, input)) {
    for (const Row& row : *rows) read_stack(stack_of(whole_record(Resource::Stacks, row)));
  }
  const auto stats = parse_json(input);
  ProcessHistory history("node");
  for (const std::int64_t time_ms : {1000, 6000})
    history.add(time_ms, readings_in_node_stats(stats ? *stats : Json()));
  const std::vector<Row> rows = history.rows();
  const auto again = rows_from_json(Resource::Processes, rows_to_json(Resource::Processes, rows));
  require(again && *again == rows, "rows come back from JSON");
}

}  // namespace

std::vector<Target> process_targets() {
  return {
      {"py_spy_text",
       py_spy_text,
       {"Thread 1 (idle): \"MainThread\"\n    get (ray/_private/worker.py:1)\n    A.f (a.py:2)",
        "Thread 0x7F (active+gil)\n    f (/site-packages/torch/d.py:9)\n    g (/a b.py:1)",
        "py-spy> Sampling\n<module> (/usr/lib/python3.11/runpy.py:1);<script> (a.py:2) 17\n 3\n",
        R"([{"os_thread_id": 3, "owns_gil": true, "frames": [{"name": "f", "filename": "a.py", "line": 1}]}])",
        "Error: Permission denied"}},
      {"proc_text",
       proc_text,
       {"/usr/bin/python3\n-u\ntrain.py\n--token=abc\n--api-key\nx", "rayscope\nsupervised\nagent",
        "1: FLOCK  ADVISORY  WRITE 5 08:01:4 0 EOF\n1: -> FLOCK  ADVISORY  WRITE 7 08:01:4 0 EOF"}},
      {"agents_rows",
       agents_rows,
       {R"([{"pid": 1, "threads": [{"wait": "sleep", "frames": [{"file": "a/b.py", "origin": "library"}]}]}])",
        R"({"workers": [{"pid": 7, "cmdline": ["ray::A"], "createTime": 1.5, "cpuTimes": {"user": 2},)"
        R"( "memoryInfo": {"rss": 9, "shared": 3}, "numFds": 4}], "raylet": null})"}},
  };
}

}  // namespace rayscope::fuzz
