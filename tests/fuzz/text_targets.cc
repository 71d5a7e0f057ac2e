// Fuzz targets for text from files and logs, and for what people type.

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "doctor/evidence/error_text.h"
#include "fuzz/targets.h"
#include "logs/log_cuts.h"
#include "metrics/accelerators/collector.h"
#include "metrics/node_stats.h"
#include "model/secrets.h"
#include "model/short_id.h"
#include "model/traceback.h"
#include "net/address.h"
#include "ray/nodes/event_reads.h"
#include "ray/tasks/task_gauges.h"
#include "store/tasks/packing.h"

namespace rayscope::fuzz {
namespace {

void typed_values(std::string_view input) {
  if (const auto ms = parse_duration_ms(input)) format_duration(*ms);
  if (const auto bytes = parse_size_bytes(input)) format_size(*bytes);
  if (const auto time = parse_time_ms(input, 1'800'000'000'000)) format_local_time(*time);
  parse_time_span(with_local_zone(input), 1'800'000'000'000, 1'800'000'000'000);
  for (const ResourceSpec& spec : served_resources()) parse_short_id(spec.resource, input);
  if (const auto address = parse_address(input))
    require(address->port >= 0 && address->port <= 65535, "a port is in range");
}

void saved_text(std::string_view input) {
  const std::string text = decode_saved_text(input);
  if (const auto json = parse_json(text)) {
    const auto again = parse_json(to_json(*json));
    require(again && *again == *json, "JSON that was read is written without a change");
  }
  const auto quoted = parse_json(JsonWriter().text(input).take());
  require(quoted && text_of(*quoted) == valid_utf8(input), "any bytes can be written as text");
  const std::string clean = valid_utf8(input);
  require(valid_utf8(clean) == clean, "repaired text is valid");
}

void log_text(std::string_view input) {
  const RaisedException raised = parse_exception(input);
  require(raised.type.find(' ') == std::string::npos, "an exception's type is one name");
  parse_loss(input);
  fatal_lines(input);
  TaskGauges gauges;
  add_task_gauge(input, gauges);
  parse_crash(input);
  installer_complaint(input);
  first_sentence(input);
  require(last_lines(input, 3).size() <= 3, "no more lines than were asked for");
  event_row(input, "node", {});
}

void log_cuts(std::string_view input) {
  constexpr std::size_t kRoom = 8;
  const std::string text = valid_utf8(input);
  for (const bool is_cut : {false, true}) {
    require(leading_lines(input, kRoom, is_cut).length <= input.size() &&
                trailing_lines(input, kRoom, is_cut).length <= input.size(),
            "a cut lies inside the bytes");
    const std::string start = text.substr(0, leading_lines(text, kRoom, is_cut).length);
    const std::string end = text.substr(text.size() - trailing_lines(text, kRoom, is_cut).length);
    require(text.empty() || (!start.empty() && !end.empty()), "a cut takes something");
    require(valid_utf8(start) == start && valid_utf8(end) == end, "a cut breaks no character");
  }
}

void secrets(std::string_view input) {
  const std::vector<std::string> known = {"known!", std::string(input.substr(input.size() / 2))};
  mask_cut_start(mask_secrets(input, known), known);
  std::string log(input);
  mask_log_text(log, known);
  require(log.size() == input.size() && log.find("known!") == std::string::npos,
          "a log keeps its length and no known secret");
  DecodeContext().mask_runtime_env(input);
  JsonWriter env;
  env.begin_object().key("env_vars").begin_object().key(input).text(fmt::format("{}s3cr3t", input));
  const std::string json = env.end_object().end_object().take();
  if (input.find("s3cr3t") != std::string_view::npos) return;
  JsonWriter quoted;
  for (const std::string& text : {json, quoted.text(json).take()})
    require(mask_secrets(text).find("s3cr3t") == std::string::npos, "a value is masked");
}

void accelerator_readings(std::string_view input) {
  NodeStats stats;
  if (auto reading = parse_provider_reading(input)) stats.accelerators = *std::move(reading);
  auto& gpus = stats.accelerators.gpus;
  std::ranges::move(parse_nvidia_cards(input), std::back_inserter(gpus));
  add_nvidia_process_memory(input, gpus);
  add_nvidia_process_load(input, gpus);
  require(parse_json(node_stats_json({}, stats)).has_value(), "the dashboard's document is JSON");
}

// These bytes come from a recording, which may be damaged or someone else's.
void packed_times(std::string_view input) {
  const Transitions transitions = unpack_transitions(input);
  require(unpack_transitions(pack_transitions(transitions)) == transitions, "times come back");
  const auto spans = unpack_spans(input);
  require(unpack_spans(pack_spans(spans)) == spans, "spans come back");
}

}  // namespace

std::vector<Target> text_targets() {
  return {
      {"typed_values",
       typed_values,
       {"1h30m", "1.5 GiB", "2026-01-31 08:30:15Z", "5m ago", "[::1]:6379", "ab12..01",
        "1e300d ago", "03:12+01:00"}},
      {"saved_text",
       saved_text,
       {"\xef\xbb\xbf{\"a\": [1, 2.5, \"\\ud800\"]}\r\n", std::string("\xff\xfe[\0]\0", 6),
        R"([NaN, -Infinity, 1e-7, 18446744073709551615, "\udc80\ud83d\ude00\\ud83d"])"}},
      {"log_text",
       log_text,
       {"Traceback (most recent call last):\n  File \"a.py\", line 3, in f\n    g()\nKeyError: 'x'",
        "*** SIGSEGV received\nFatal Python error: Aborted\n\n  File \"a.py\", line 1 in f\n",
        "User exception:\nray::f() (pid=1)\nray.exceptions.RayTaskError(KeyError): ray::g() (pid=",
        R"(ray_tasks{Name="f",State="RUNNING_IN_RAY_GET"} 1)",
        "ERROR: No matching distribution found for nothing",
        R"({"event_id": "1", "severity": "INFO", "timestamp": 1700000000, "message": "m"})"}},
      {"log_cuts", log_cuts, {"a\r\nb\n", "\r1%█\r2%██\x1b[A\nend", "✓✓✓😀😀é✓✓✓"}},
      {"secrets",
       secrets,
       {"plain", "a\\\"b'c\\", R"(env_vars={'A': "x", B: y, **z})",
        "x'}} known! https://me:pw@host/a?sig=1",
        R"({"pip": ["s3://a:b%40cdefg@h"], "env_vars": {"KEY": "a\nbcdefgh"}})"}},
      {"accelerator_readings",
       accelerator_readings,
       {"0, GPU-a, [N/A], 100, 800, 70.5, 61, Card, Rev 2\nGPU-a, 7, 90\n0 7 C 35 -\n",
        R"({"gpus": [{"memory_used": -1, "processes_pids": {"7": {"pid": 7}}}],)"
        R"( "npus": [{"physical_id": 3}], "tpus": [{"memory_total": 1e9, "duty_cycle": 0}]})"}},
      {"packed_times", packed_times, {pack_spans({{5, 3, 1, 2}}), pack_transitions({0, 7, 9})}},
  };
}

}  // namespace rayscope::fuzz
