// The methods of LiveSources that ask the cluster directly, without going through the store.

#include "base/parallel.h"
#include "ray/gcs/agent_directory.h"
#include "ray/gcs/job_calls.h"
#include "state/sources/live_sources.h"
#include "store/series/samples.h"

namespace rayscope {

Result<Notes> LiveSources::start_sampling_nodes() {
  if (store_.is_recording()) return Notes();  // the nodes of a recording are always sampled
  TRY(ask_for_samples(store_));
  return Notes{.warnings = {"This server keeps no recording, so it has sampled the nodes only "
                            "since charts were first "
                            "asked for."}};
}

Result<HealthCheck> LiveSources::check_gcs(Deadline deadline) const {
  HealthCheck check{"gcs", "", gcs_->address().to_string(), "OK"};
  if (const auto answer = gcs_->session_name(sooner(deadline, 3s)); !answer) {
    check.status = answer.error().kind == ErrorKind::Timeout ? "TIMED_OUT" : "REFUSED";
    check.is_fault = true;
    check.detail = answer.error().message;
  }
  return check;
}

Result<std::optional<std::string>> LiveSources::gcs_value(std::string_view space,
                                                          std::string_view key,
                                                          Deadline deadline) const {
  return gcs_->kv_get(space, key, deadline);
}

Result<IsJobDeleted> LiveSources::deleted_jobs(std::string_view prefix, Deadline deadline) const {
  TRY_ASSIGN(auto existing, submission_ids(*gcs_, prefix, deadline));
  return IsJobDeleted([existing = std::move(existing)](std::string_view id) {
    return !id.empty() && !existing.contains(std::string(id));
  });
}

Result<std::unique_ptr<LogClient>> LiveSources::connect_to_logs(std::string_view node_id,
                                                                Deadline deadline) const {
  return LogClient::connect(*gcs_, node_id, deadline);
}

Result<std::string> LiveSources::sample_process(std::string_view node_id,
                                                const StackSampling& sampling,
                                                Deadline deadline) const {
  return sample_on_agent(*gcs_, node_id, sampling, deadline);
}

std::vector<ProcessStack> LiveSources::stacks(const std::vector<StackRequest>& requests,
                                              Deadline deadline) {
  return process_sources_.stacks(requests, deadline);
}

std::vector<ProcessProfile> LiveSources::profile(const ProfileRequest& request, Deadline deadline) {
  return process_sources_.profile(request, deadline);
}

std::map<std::string, TaskGauges> LiveSources::task_gauges(const std::set<std::string>& node_ids,
                                                           Deadline deadline) const {
  const auto table = read_entries(*gcs_, Resource::Nodes, "", deadline);
  std::vector<NodeInfo> asked = table ? decode_nodes(table->entries) : std::vector<NodeInfo>();
  std::erase_if(asked,
                [&](const NodeInfo& node) { return !node.alive || !node_ids.contains(node.id); });
  std::vector<Result<TaskGauges>> answers(asked.size());
  in_parallel(asked.size(), [&](std::size_t i) {
    answers[i] = scrape_task_gauges(asked[i], gcs_->credentials(), deadline);
  });
  std::map<std::string, TaskGauges> by_node;
  for (std::size_t i = 0; i < asked.size(); ++i) {
    if (answers[i]) by_node[asked[i].id] = *std::move(answers[i]);
  }
  return by_node;
}

}  // namespace rayscope
