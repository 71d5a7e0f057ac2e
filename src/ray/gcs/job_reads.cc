// A job is a driver in the GCS's table, a submission in its key-value store, or both.
#include <map>

#include "base/counters.h"
#include "base/json.h"
#include "base/text.h"
#include "ray/gcs/driver_ends.h"
#include "ray/gcs/job_calls.h"
#include "ray/gcs/table_reads.h"
#include "ray/proto_json.h"
#include "ray/tables.pb.h"

namespace rayscope {
namespace {

namespace rpc = ray::rpc;

constexpr std::string_view kInternalNamespace = "_ray_internal_";

LossCounter unreadable_jobs("unreadable_job_records",
                            "Reads of a submitted job's record that was not JSON.");

void set_driver(RowBuilder& row, const rpc::JobTableData& driver) {
  JsonWriter info;
  info.begin_object().key("id").text(to_hex(driver.job_id()));
  info.key("node_ip_address").text(driver.driver_address().ip_address());
  info.key("pid").text(std::to_string(driver.driver_pid())).end_object();
  row.id("job_id", driver.job_id())
      .set("driver_info", info.take())
      .text("ray_namespace", driver.config().ray_namespace());
}

Row driver_job_row(const rpc::JobTableData& driver, const DriverEnd& end,
                   const DecodeContext& decoding) {
  RowBuilder row(Resource::Jobs);
  set_driver(row, driver);
  // An interactive shell survives an exception, so there an exception is not a failure.
  const bool is_shell = driver.entrypoint().starts_with("(interactive_shell)");
  const bool has_failed =
      !end.error_type.empty() && !(is_shell && end.error_type == "DRIVER_RAISED");
  if (has_failed) row.text("error_type", end.error_type).text("message", end.message);
  if (end.exit_code) row.integer("driver_exit_code", *end.exit_code);
  return row.text("entrypoint", decoding.mask(driver.entrypoint()))
      .text("type", "DRIVER")
      .text("status", driver.is_dead() ? (has_failed ? "FAILED" : "SUCCEEDED") : "RUNNING")
      .time("start_time", driver.start_time())
      .time("end_time", driver.end_time())
      .set("metadata", field_json(driver.config(), "metadata", decoding))
      .set("runtime_env",
           runtime_env_json(driver.config().runtime_env_info().serialized_runtime_env(), decoding))
      .flag("live", !driver.is_dead())
      .take();
}

Row submission_row(std::string_view id, const Json& record, const rpc::JobTableData* driver,
                   const DecodeContext& decoding) {
  RowBuilder row(Resource::Jobs);
  if (driver != nullptr) set_driver(row, *driver);
  for (const char* name : {"entrypoint", "status", "message", "error_type",
                           "driver_agent_http_address", "driver_node_id"}) {
    if (member(record, name).is_string())
      row.text(name, decoding.mask(text_of(member(record, name))));
  }
  for (const char* name : {"start_time", "end_time", "driver_exit_code"}) {
    if (const auto number = integer_of(member(record, name))) row.integer(name, *number);
  }
  if (const Json& metadata = member(record, "metadata"); metadata.is_object()) {
    row.set("metadata", runtime_env_json(to_json(metadata), decoding));
  }
  if (const Json& runtime_env = member(record, "runtime_env_json"); runtime_env.is_string()) {
    row.set("runtime_env", runtime_env_json(text_of(runtime_env), decoding));
  }
  const std::string_view status = text_of(member(record, "status"));
  return row.text("submission_id", id)
      .text("type", "SUBMISSION")
      .flag("live", status == "PENDING" || status == "RUNNING")
      .take();
}

}  // namespace

Result<TableRead> read_jobs(const GcsClient& gcs, const DecodeContext& decoding,
                            std::vector<Row>& drivers, Deadline deadline, DriverEnds* ends) {
  rpc::GetAllJobInfoRequest request;
  request.set_skip_submission_job_info_field(true);
  request.set_skip_is_running_tasks_field(true);  // or the GCS would ask every driver
  const auto started = Clock::now();
  TRY_ASSIGN(const auto reply, gcs.call<rpc::GetAllJobInfoReply>(
                                   "/ray.rpc.JobInfoGcsService/GetAllJobInfo", request, deadline));
  TRY_ASSIGN(const auto submissions, gcs.kv_scan("job", kSubmissionPrefix, deadline));
  TableRead table{.gcs_time = Clock::now() - started};

  std::map<std::string_view, const rpc::JobTableData*> latest_driver;
  std::vector<const rpc::JobTableData*> direct;
  std::vector<std::string> ended;
  for (const rpc::JobTableData& driver : reply.job_info_list()) {
    drivers.push_back(RowBuilder(Resource::Drivers)
                          .id("job_id", driver.job_id())
                          .text("ray_namespace", driver.config().ray_namespace())
                          .time("end_time_ms", driver.is_dead() ? driver.end_time() : 0)
                          .take());
    if (driver.config().ray_namespace().starts_with(kInternalNamespace)) continue;
    const auto submission = driver.config().metadata().find("job_submission_id");
    if (submission == driver.config().metadata().end() || submission->second.empty()) {
      direct.push_back(&driver);
      if (driver.is_dead()) ended.push_back(to_hex(driver.job_id()));
      continue;
    }
    const rpc::JobTableData*& latest = latest_driver[submission->second];
    if (latest == nullptr || latest->start_time() <= driver.start_time()) latest = &driver;
  }
  if (ends != nullptr) TRY(ends->learn(gcs, decoding, ended, deadline));
  for (const rpc::JobTableData* driver : direct) {
    const DriverEnd end = ends != nullptr ? ends->of(to_hex(driver->job_id())) : DriverEnd();
    table.rows.push_back(driver_job_row(*driver, end, decoding));
  }
  for (const auto& [key, text] : submissions) {
    const std::string_view id = std::string_view(key).substr(kSubmissionPrefix.size());
    const auto record = parse_json(text);
    if (!record) unreadable_jobs.add();
    if (record) table.rows.push_back(submission_row(id, *record, latest_driver[id], decoding));
  }
  return table;
}

}  // namespace rayscope
