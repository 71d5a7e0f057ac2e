#include "model/common_columns.h"
#include "model/resource.h"

// The columns of what Ray's libraries run, and of the recorded metrics.

namespace rayscope::catalog {
namespace {

using namespace column_flags;
using enum ColumnType;
using Columns = std::vector<Column>;

// The libraries' ids are names, not hex.
Column named_id(std::string_view name, Resource of, std::string_view help, unsigned flags = 0) {
  return {.name = name, .type = Text, .help = help, .flags = flags, .refers_to = of};
}

Columns place_columns() {
  return {id("actor_id", Resource::Actors, "Its actor."),
          id("node_id", Resource::Nodes, "That actor's node."),
          {"pid", Int, "That actor's process id.", kDetail}};
}

Columns error_columns(std::string_view help) {
  return {{"error", Text, help},
          {"error_site", Text, "The file, line and function that raised it.", kDetail},
          {"traceback", Text, "The end of that error's text.", kDetail}};
}

Columns progress_columns() {
  return {{"rows", Int, "The rows that it has produced or written; null where Ray does not say."},
          {"total_rows", Int, "Ray's estimate of them all."},
          {"blocks", Int, "The blocks that it has produced."},
          {"total_blocks", Int, "Ray's estimate of them all."},
          {"row_rate", Real, "Rows a second: lately while it runs, and overall afterwards."},
          {"time_left_ms", Duration, "How long the rest takes at its present pace."},
          {"queued_blocks", Int, "The blocks that wait to be processed."},
          {"spilled_bytes", Bytes, "What was spilled to disk."},
          {"progress_ms", Time, "When it last made progress.", kDetail}};
}

Columns traffic_columns() {
  return {{"requests", Int, "The requests that have ended, with those that failed."},
          {"errors", Int, "Those that failed."},
          {"request_rate", Real, "Requests a second in the last minute."},
          {"error_percent", Real,
           "The share that failed in the last minute, or in all if it had none."},
          {"p50_ms", Real, "Their median latency, without the wait in the queue."},
          {"p95_ms", Real, "Their 95th percentile."},
          {"p99_ms", Real, "Their 99th percentile."},
          {"ongoing", Int, "The requests that are in progress."},
          {"mean_ms", Real, "Their mean latency.", kDetail},
          {"errors_by_type", Object, "The errors, by the class of their exception.", kDetail},
          {"recent_errors", Object, "The same for the last minute.", kDetail},
          {"last_answer_ms", Time, "When a request was last reported to have ended.", kDetail},
          {"last_error_ms", Time, "When one was last reported to have failed.", kDetail}};
}

Columns step_columns() {
  return {{"step", Int, "The number of its last call of `ray.train.report`."},
          {"step_time_ms", Duration, "The median time between its last reports."},
          {"metrics", Object, "The metrics of its last report."},
          {"checkpoint", Text, "The path of its last checkpoint.", kDetail},
          {"last_report_ms", Time, "When it last reported.", kDetail},
          {"checkpoint_ms", Time, "When it last reported a checkpoint.", kDetail}};
}

Columns history_columns() {
  return {
      {"history", Object,
       "A sample of its reports: `steps` and `values` for `time_ms`, and for each of `metrics`.",
       kDetail}};
}

// Adds these columns, and those that every such resource has.
ResourceSpec complete(ResourceSpec spec, const std::vector<Columns>& parts) {
  for (const Columns& part : parts)
    spec.columns.insert(spec.columns.end(), part.begin(), part.end());
  spec.columns.insert(spec.columns.end(), {id("job_id", Resource::Jobs, "The job that started it."),
                                           {"start_time_ms", Time, "When it started.", kDetail},
                                           {"end_time_ms", Time, "When it ended.", kDetail},
                                           live("Whether it has not ended."),
                                           age(),
                                           duration()});
  spec.id_column = spec.columns.front().name;
  spec.key_columns = {spec.id_column};
  spec.state_column = "state";
  spec.created_column = spec.started_column = "start_time_ms";
  spec.ended_column = "end_time_ms";
  for (Column& column : spec.columns) column.flags |= kNotInRay;
  return spec;
}

const std::vector<std::string_view> kDataStates = {"PENDING", "RUNNING",   "FINISHED",
                                                   "FAILED",  "ABANDONED", "UNKNOWN"};

ResourceSpec datasets() {
  return complete(
      {.resource = Resource::Datasets,
       .name = "datasets",
       .singular = "dataset",
       .python_class = "DatasetState",
       .help = "One execution of a Ray Data dataset.",
       .summary_column = "name",
       .table_columns = {"dataset_id", "state", "rows", "total_rows", "row_rate", "time_left_ms",
                         "bottleneck", "blocks", "total_blocks", "duration_ms", "job_id"},
       .columns = {named_id("dataset_id", Resource::Datasets, "Ray's id of the execution."),
                   {"name", Text, "The name from `set_name`, or else `dataset`."},
                   {"state", Enum, "ABANDONED if its executor went away.", 0, kDataStates},
                   {"bottleneck", Text, "The operator that sets its pace, or `consumer`."},
                   {"failed_operator", Text, "The operator whose task raised.", kDetail}}},
      {progress_columns(), error_columns("The exception with which it failed.")});
}

ResourceSpec operators() {
  return complete(
      {.resource = Resource::Operators,
       .name = "operators",
       .singular = "operator",
       .python_class = "OperatorState",
       .help = "One stage of a dataset's execution. Stages that Ray has fused are one operator.",
       .summary_column = "name",
       .table_columns = {"name", "state", "rows", "blocks", "total_blocks", "row_rate",
                         "queued_blocks", "running_tasks", "actors", "is_bottleneck", "dataset_id"},
       .columns = {named_id("operator_id", Resource::Operators,
                            "Its dataset's id and its position."),
                   {"name", Text, "Its name, such as `MapBatches(Embed)`."},
                   named_id("dataset_id", Resource::Datasets, "Its dataset."),
                   {"position", Int, "Its place in the plan, in which inputs come first."},
                   {"inputs", Array, "The ids of the operators that feed it.", kDetail | kOfTexts},
                   {"state", Enum, "How far it is.", 0, kDataStates},
                   {"is_bottleneck", Bool, "Whether it sets the dataset's pace."},
                   {"is_shuffling", Bool,
                    "Whether it is in a shuffle, during which Ray reports no figures.", kDetail},
                   {"running_tasks", Int, "Its tasks, with those that are queued on its actors."},
                   {"finished_tasks", Int, "Its tasks that have ended.", kDetail},
                   {"failed_tasks", Int, "Those of them that failed.", kDetail},
                   {"task_time_ms", Duration, "The mean time for which a task worked.", kDetail},
                   {"actors", Int, "The live actors of its pool."},
                   {"pending_actors", Int, "Those that have yet to start.", kDetail},
                   {"pool_percent", Int, "The share of the live ones that have a task."},
                   {"unread_blocks", Int, "The blocks of its output that wait to be taken.",
                    kDetail}}},
      {progress_columns()});
}

ResourceSpec applications() {
  return complete(
      {.resource = Resource::Applications,
       .name = "applications",
       .singular = "application",
       .python_class = "ApplicationState",
       .help =
           "A Ray Serve application. Its traffic is that of the deployments that no other calls.",
       .summary_column = "name",
       .table_columns = {"name", "state", "replicas", "target_replicas", "request_rate",
                         "error_percent", "p50_ms", "p99_ms", "queued", "requests", "age_ms"},
       .columns = {named_id("name", Resource::Applications, "Its name, which is its id."),
                   {"state",
                    Enum,
                    "Serve's status of it.",
                    0,
                    {"NOT_STARTED", "DEPLOYING", "RUNNING", "UNHEALTHY", "DEPLOY_FAILED",
                     "DELETING", "DELETED", "UNKNOWN"}},
                   {"deployments", Int, "How many deployments it has."},
                   {"replicas", Int, "Their running replicas."},
                   {"target_replicas", Int, "How many they should have."},
                   {"queued", Int, "The requests that wait for any of them."},
                   {"http_statuses", Object,
                    "The proxies' answers in the last minute, by HTTP status.", kDetail}}},
      {traffic_columns(), error_columns("Why it could not be deployed.")});
}

ResourceSpec deployments() {
  return complete(
      {.resource = Resource::Deployments,
       .name = "deployments",
       .singular = "deployment",
       .python_class = "DeploymentState",
       .help = "A Ray Serve deployment, with the traffic of all the replicas that it has had.",
       .summary_column = "application",
       .table_columns = {"deployment_id", "state", "replicas", "target_replicas", "request_rate",
                         "error_percent", "p50_ms", "p95_ms", "p99_ms", "queued", "ongoing",
                         "requests"},
       .aliases = {{"app", "application"}},
       .columns =
           {named_id("deployment_id", Resource::Deployments, "APPLICATION/NAME."),
            {"name", Text, "Its name."},
            named_id("application", Resource::Applications, "Its application."),
            {"state",
             Enum,
             "Serve's status of it.",
             0,
             {"UPDATING", "HEALTHY", "UPSCALING", "DOWNSCALING", "UNHEALTHY", "DEPLOY_FAILED",
              "DELETED", "UNKNOWN"}},
            {"replicas", Int, "Its running replicas."},
            {"target_replicas", Int, "How many it should have."},
            {"queued", Int, "The requests that wait for a replica."},
            {"queued_since_ms", Time, "Since when its queue has not been seen empty.", kDetail},
            {"queue_growth", Real, "By how many a second its queue keeps growing.", kDetail},
            {"max_ongoing_requests", Int, "Its limit for each replica, if one has named it.",
             kDetail},
            {"autoscales", Bool, "Whether it has an autoscaling config.", kDetail},
            {"scaled_ms", Time, "When its target last changed.", kDetail},
            {"callers", Array, "The deployments that have a handle to it.", kDetail | kOfTexts},
            {"tracebacks", Object, "A failed request's, by its exception's class.", kDetail}}},
      {traffic_columns(), error_columns("The last failure of a constructor or a health check.")});
}

ResourceSpec replicas() {
  return complete(
      {.resource = Resource::Replicas,
       .name = "replicas",
       .singular = "replica",
       .python_class = "ReplicaState",
       .help = "One replica of a Ray Serve deployment.",
       .summary_column = "deployment_id",
       .table_columns = {"replica_id", "deployment_id", "state", "ongoing", "request_rate",
                         "error_percent", "p50_ms", "p99_ms", "requests", "age_ms", "node_id"},
       .aliases = {{"app", "application"}},
       .columns =
           {named_id("replica_id", Resource::Replicas, "Serve's id of it."),
            named_id("deployment_id", Resource::Deployments, "Its deployment."),
            named_id("application", Resource::Applications, "Its application."),
            {"state",
             Enum,
             "PENDING until it has a process, and STARTING until it is ready.",
             0,
             {"PENDING", "STARTING", "RUNNING", "STOPPING", "STOPPED", "FAILED", "UNKNOWN"}},
            {"failure", Enum, "What of it has failed.", kDetail, {"CONSTRUCTOR", "HEALTH_CHECK"}},
            {"requested_ms", Time, "When Serve asked Ray for its actor.", kDetail},
            {"failed_checks", Int, "Its health checks that have failed.", kDetail},
            {"failed_check_ms", Time, "When the last of them was reported.", kDetail},
            {"busy_since_ms", Time, "Since when it has not been seen without a request.", kDetail},
            {"awaited_calls", Int, "Its calls of other deployments that have not ended.",
             kDetail}}},
      {place_columns(), traffic_columns(), error_columns("The exception of that failure.")});
}

ResourceSpec train_runs() {
  return complete(
      {.resource = Resource::TrainRuns,
       .name = "train_runs",
       .singular = "train run",
       .python_class = "TrainRunState",
       .help = "A run of Ray Train V2. Its steps and metrics are those of its lowest rank.",
       .id_length = 32,
       .summary_column = "name",
       .table_columns = {"run_id", "name", "state", "attempts", "workers", "step", "step_time_ms",
                         "duration_ms", "metrics", "job_id"},
       .columns = {id("run_id", Resource::TrainRuns, "The id of its controller's actor."),
                   {"name", Text, "The name in its RunConfig."},
                   {"state",
                    Enum,
                    "How far it is.",
                    0,
                    {"SCHEDULING", "RUNNING", "RESTARTING", "FINISHED", "ERRORED", "ABORTED",
                     "UNKNOWN"}},
                   {"attempts", Int, "How many times it has set out to start its workers."},
                   {"workers", Int, "How many it last asked for."},
                   {"failures", Int, "Its attempts that have failed."},
                   {"recent_failures", Int, "Those of the last ten minutes.", kDetail},
                   {"last_failure_ms", Time, "When the last one failed.", kDetail},
                   {"failed_rank", Int, "The rank that failed first in that attempt.", kDetail}}},
      {step_columns(), error_columns("Why the last failed attempt did.")});
}

ResourceSpec ranks() {
  return complete(
      {.resource = Resource::Ranks,
       .name = "ranks",
       .singular = "rank",
       .python_class = "RankState",
       .help = "One worker of one attempt of a Ray Train run.",
       .summary_column = "run_name",
       .table_columns = {"name", "attempt", "state", "step", "step_time_ms", "wait_percent",
                         "node_id", "pid", "actor_id", "metrics"},
       .columns = {named_id("rank_id", Resource::Ranks, "Its run's short id, attempt and rank."),
                   {"name", Text, "RUN_NAME/RANK."},
                   id("run_id", Resource::TrainRuns, "Its run."),
                   {"run_name", Text, "That run's name."},
                   {"attempt", Int, "The attempt, from 1."},
                   {"rank", Int, "Its world rank."},
                   {"state",
                    Enum,
                    "STOPPED if it was ended for another's sake.",
                    0,
                    {"RUNNING", "FINISHED", "FAILED", "STOPPED", "UNKNOWN"}},
                   {"wait_percent", Int,
                    "The share of its time that it usually spends in `report`."}}},
      {place_columns(), step_columns(), error_columns("Why it failed."), history_columns()});
}

ResourceSpec trials() {
  return complete({.resource = Resource::Trials,
                   .name = "trials",
                   .singular = "trial",
                   .python_class = "TrialState",
                   .help = "One trial of a Ray Tune experiment.",
                   .summary_column = "experiment",
                   .table_columns = {"trial_id", "experiment", "state", "iterations", "params",
                                     "metrics", "duration_ms", "actor_id"},
                   .columns = {named_id("trial_id", Resource::Trials, "Tune's id of it."),
                               {"name", Text, "The name that Tune prints for it."},
                               {"experiment", Text, "Its experiment's name."},
                               {"state",
                                Enum,
                                "Tune's status of it, or ABANDONED if its job ended first.",
                                0,
                                {"PENDING", "RUNNING", "PAUSED", "TERMINATED", "ERROR", "ABANDONED",
                                 "UNKNOWN"}},
                               {"params", Object, "The parameters that the search chose."},
                               {"iterations", Int, "How many results it has reported."},
                               {"metrics", Object, "Its own metrics in the last of them."},
                               {"objective", Text, "The `metric` in its TuneConfig.", kDetail},
                               {"config", Object, "Its whole configuration.", kDetail},
                               {"failures", Int, "How many times it has failed.", kDetail},
                               {"last_report_ms", Time, "When it last reported.", kDetail}}},
                  {place_columns(), error_columns("Its last exception."), history_columns()});
}

}  // namespace

std::vector<ResourceSpec> library_specs() {
  return {datasets(), operators(),  applications(), deployments(),
          replicas(), train_runs(), ranks(),        trials()};
}

ResourceSpec metrics() {
  ResourceSpec spec{
      .resource = Resource::Metrics,
      .name = "metrics",
      .singular = "metric",
      .python_class = "MetricState",
      .help = "One series of a library's or a user's metric, as one process reports it.",
      .id_column = "metric_id",
      .id_length = 16,
      .key_columns = {"metric_id"},
      .state_column = "type",
      .summary_column = "name",
      .created_column = "start_time_ms",
      .ended_column = "end_time_ms",
      .table_columns = {"name", "type", "value", "labels", "changed_ms", "worker_id"},
      .columns = {
          id("metric_id", Resource::Metrics, "The series's id."),
          {"name", Text, "Its name, as Prometheus sees it."},
          {"type", Enum, "Its kind.", 0, {"gauge", "counter", "histogram"}},
          {"labels", Object, "Its labels, without those that Ray puts on every series."},
          {"value", Real, "A gauge's last value, or the count since its node's agent started."},
          {"library", Enum, "Whose it is.", 0, {"Data", "Serve", "Train", "user"}},
          id("node_id", Resource::Nodes, "Its process's node."),
          id("worker_id", Resource::Workers, "Its process."),
          {"sum", Real, "The sum of a histogram's observations.", kDetail},
          {"bounds", Text, "Its buckets' upper bounds, as a JSON array.", kDetail},
          {"buckets", Text, "The count in each of them, and past the last.", kDetail},
          {"subject", Text, "The dataset, application or run whose rows are made from it.",
           kDetail},
          {"changed_ms", Time, "When its value last changed."},
          {"reported_ms", Time, "When it was last known to be reported.", kDetail},
          {"start_time_ms", Time, "When it was first recorded.", kDetail},
          {"end_time_ms", Time, "When it was found to have ended.", kDetail},
          live("Whether its process still reports it."),
          age(),
      }};
  for (Column& column : spec.columns) column.flags |= kNotInRay;
  return spec;
}

}  // namespace rayscope::catalog
