// What Ray's libraries write: their logs, Tune's files, and the metrics that an agent passes on.
// Each reader's records go on into rows, which must cope with whatever the reader let through.

#include "base/text.h"
#include "fuzz/targets.h"
#include "libraries/data/data_log.h"
#include "libraries/data/data_rows.h"
#include "libraries/serve/serve_logs.h"
#include "libraries/serve/serve_rows.h"
#include "libraries/train/python_repr.h"
#include "libraries/train/train_logs.h"
#include "libraries/train/train_rows.h"
#include "libraries/tune/tune_files.h"
#include "libraries/tune/tune_rows.h"
#include "model/metric_text.h"
#include "model/row_json.h"

namespace rayscope::fuzz {
namespace {

void make_rows(const RecordBook& records, const std::vector<RecordedSeries>& series = {}) {
  const LibraryContext context{.now_ms = 1'800'000'000'000, .records = records};
  const std::multimap<std::int64_t, LibraryActor> actors = {
      {7, {"a1", "SERVE_REPLICA::shop#Model#r1", "ALIVE", "01000000", "n", "10.0.0.1", 7}}};
  std::set<std::string> ids = {"d_1_0"};
  records.visit_changed(0, [&](const std::string& key, const Json& record) {
    require(parse_json(to_json(record)).has_value(), "a record is JSON");
    ids.insert(key.substr(key.find('/') + 1));
  });
  LibraryRows rows;
  for (const std::string& id : ids) {
    add_dataset_rows(id, series, context, [](const auto&...) { return ""; }, rows);
    add_run_rows(id, series, {}, actors, context, rows);
  }
  add_application_rows("shop", series, {actors.begin()->second}, {}, context, rows);
  std::map<std::string, std::string> jobs;
  add_trial_rows(ids, actors, context, jobs, rows);
  for (const auto& [resource, of_resource] : rows)
    require(parse_json(rows_to_json(resource, of_resource)).has_value(), "rows are JSON");
}

void metric_text(std::string_view input) {
  std::vector<RecordedSeries> series;
  MetricTextReader reader([&](const MetricReading& reading) {
    require(std::isfinite(reading.value), "a value is finite");
    require(reading.kind != MetricKind::Histogram ||
                reading.buckets.size() == reading.bounds.size() + 1,
            "a histogram has one more bucket than bounds");
    series.push_back({.name = reading.name,
                      .kind = reading.kind,
                      .labels = parse_labels(reading.labels),
                      .value = reading.value,
                      .sum = reading.sum,
                      .bounds = reading.bounds,
                      .buckets = reading.buckets});
  });
  for (const std::string_view line : split(input, '\n')) reader.read_line(line);
  reader.finish();
  make_rows(RecordBook(), series);
}

LogZone zone_of(std::string_view input) {
  constexpr std::int64_t kTimeOfTheSeedsMs = 1'769'848'215'000;
  return LogZone()
      .matched_to_session(input, kTimeOfTheSeedsMs)
      .matched_to_log(input, kTimeOfTheSeedsMs);
}

void data_log(std::string_view input) {
  RecordBook records;
  DataLogReader().read(input, zone_of(input), records);
  make_rows(records);
}

void serve_logs(std::string_view input) {
  RecordBook records;
  read_serve_controller_log(input, zone_of(input), records);
  read_replica_log("replica_shop_Model_r1.log", input, records);
  make_rows(records);
}

void train_logs(std::string_view input) {
  RecordBook records;
  read_train_controller_log(input, records);
  read_rank_log(input, records);
  make_rows(records);
}

void python_repr(std::string_view input) {
  require(parse_json(to_json(parse_dict_repr(input))).has_value(), "a dict becomes JSON");
}

void tune_files(std::string_view input) {
  RecordBook records;
  TuneReader reader;
  reader.read_state("t/sweep/driver_artifacts", input, records);
  reader.read_results(input, records);
  make_rows(records);
}

}  // namespace

std::vector<Target> library_targets() {
  return {
      {"metric_text",
       metric_text,
       {R"x(# TYPE ray_data_dataset_state gauge
# AGE 120
ray_data_dataset_state{Component="core_worker",dataset="d_1_0",job_id="01",start_time="1.8e9"} 1
# TYPE ray_data_block_outputs_taken gauge
ray_data_block_outputs_taken{Component="core_worker",dataset="d_1_0",operator="Map(f)_1"} 4)x",
        R"(# TYPE ray_serve_deployment_processing_latency_ms histogram
ray_serve_deployment_processing_latency_ms_bucket{deployment="Model",replica="r1",le="5"} 2
ray_serve_deployment_processing_latency_ms_bucket{deployment="Model",replica="r1",le="+Inf"} 3
ray_serve_deployment_processing_latency_ms_sum{deployment="Model",replica="r1"} 20
ray_serve_deployment_processing_latency_ms_count{deployment="Model",replica="r1"} 3
# TYPE ray_serve_deployment_status gauge
ray_serve_deployment_status{application="shop",deployment="Model",a="\"\\\n"} 6)"}},
      {"data_log",
       data_log,
       {"2026-01-31 08:30:15,552\tINFO a.py:1 -- Execution plan of Dataset d_1_0: A[Input] -> "
        "B[Read->Write]\n"
        "2026-01-31 08:30:17,162\tINFO a.py:2 -- Dataset d_1_0 execution finished in 2.61 seconds\n"
        "2026-01-31 08:30:17,214\tINFO a.py:3 -- Data sink Parquet finished. 5000 rows and 1KiB\n",
        "2026-01-31 08:30:15,552\tERROR a.py:1 -- An exception was raised from a task of operator "
        "\"Map(f)\". "
        "Dataset execution will now abort.\nTraceback (most recent call last):\n  File \"a.py\", "
        "line 1, in f\nKeyError: 7\n"
        "2026-01-31 08:30:17,162\tINFO a.py:2 -- Dataset d_1_0 execution failed\n"
        "2026-01-31 08:30:17,163\tERROR a.py:2 -- Full stack trace:\nValueError: x\n"}},
      {"serve_logs",
       serve_logs,
       {"INFO 2026-01-31 08:30:15,164 controller 2 -- Upscaling Deployment(name='Model', "
        "app='shop') from 1 to 2 replicas\n"
        "ERROR 2026-01-31 08:30:15,164 controller 2 -- Exception in Replica(id='r1', "
        "deployment='Model', app='shop'), stop\n"
        "RuntimeError: Traceback (most recent call last):\n  File \"a.py\", line 1, in f\nOSError: "
        "x\n",
        R"({"message": "Request failed.", "exc_text": "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\nValueError: 5"})",
        "WARNING 2026-01-31 08:30:15,164 c 2 -- Health check for Replica(id='r1', deployment='M', "
        "app='shop') failed: x\n"
        "WARNING 2026-01-31 08:30:15,164 r 2 -- Replica at capacity of max_ongoing_requests=5, "
        "rejecting\n"}},
      {"train_logs",
       train_logs,
       {R"({"message": "Attempting to start training worker group of size 2", "actor_id": "c", "run_name": "bert", "timestamp_ns": 1000000}
{"message": "Started training worker group of size 2: \n- (ip=10.0.0.1, pid=7) world_rank=0", "actor_id": "c", "run_name": "bert"}
{"message": "[FailurePolicy] RAISE\n[Rank 0,1 Error Snippet]:\nValueError: x", "actor_id": "c", "run_name": "bert"})",
        R"x({"message": "Reporting training result 1: TrainingReport(checkpoint=None, metrics={'loss': 1})", "actor_id": "a1", "timestamp_ns": 5}
{"message": "Reporting training result 3: TrainingReport(checkpoint=Checkpoint(path=/a), metrics={})", "actor_id": "a1", "timestamp_ns": 9000000}
{"message": "Error in training function:\nKeyError: 1", "actor_id": "a1"})x"}},
      {"python_repr",
       python_repr,
       {R"({'a': np.float64(2.5), "b'": {'c': [1, (2, 3)], 'd': None}, 'e': 'x\'y', 3: nan})"}},
      {"tune_files",
       tune_files,
       {R"({"trial_data": [["{\"trial_id\": \"t1\", \"status\": \"ERROR\", \"config\": {\"a\": {\"b\": 1}}}", "{\"start_time\": 1.5, \"last_result\": {\"training_iteration\": 2, \"pid\": 7, \"timestamp\": 3}}"]]})",
        R"({"trial_id": "t1", "training_iteration": 1, "timestamp": 1, "config/a": 1, "loss": 0.5})"}},
  };
}

}  // namespace rayscope::fuzz
