#include "state/sources/recorded_sources.h"

#include "state/tasks/unpushed_details.h"
#include "store/store.h"

namespace rayscope {

Result<Notes> RecordedSources::refresh(Resource resource, Deadline deadline) {
  TRY_ASSIGN(Facts facts, store_.facts());
  Notes notes{.age_ms = std::max<std::int64_t>(
                  0, unix_ms() - integer_in(facts["last_seen_ms"]).value_or(0))};
  TRY(note_stored_losses(store_, resource, deadline, notes));
  return notes;
}

Result<Notes> RecordedSources::fetch(Resource resource, std::string_view, Deadline deadline) {
  return refresh(resource, deadline);
}

Result<Notes> RecordedSources::refresh_task_details(Deadline deadline) {
  Notes notes;
  TRY(note_unread_details(store_, deadline, notes));
  return notes;
}

// The server that made the recording sampled the nodes all along.
Result<Notes> RecordedSources::start_sampling_nodes() {
  return Notes();
}

Result<HealthCheck> RecordedSources::check_gcs(Deadline) const {
  return invalid(
      "a recording has no health to check. `rayscope doctor --history` says how it ended.");
}

Result<std::optional<std::string>> RecordedSources::gcs_value(std::string_view, std::string_view,
                                                              Deadline) const {
  return invalid("a recording does not have this.");
}

// A recording shows every job that it has seen.
Result<IsJobDeleted> RecordedSources::deleted_jobs(std::string_view, Deadline) const {
  return IsJobDeleted([](std::string_view) { return false; });
}

Result<std::unique_ptr<LogClient>> RecordedSources::connect_to_logs(std::string_view,
                                                                    Deadline) const {
  return invalid("a recording has no nodes to ask for logs.");
}

Status RecordedSources::check_has_processes() const {
  return invalid("a recording has no processes to look into.");
}

Result<std::string> RecordedSources::sample_process(std::string_view, const StackSampling&,
                                                    Deadline) const {
  return RecordedSources::check_has_processes().error();
}

// A recording has the stacks that its server's last check used.
std::vector<ProcessStack> RecordedSources::stacks(const std::vector<StackRequest>& requests,
                                                  Deadline deadline) {
  const ResourceSpec& spec = spec_of(Resource::Stacks);
  std::map<std::pair<std::string, std::int64_t>, ProcessStack> kept;
  std::ignore = store_.read(std::max(deadline, after(1s)), [&](Reader& reader) {
    for (const Record& row : records(
             reader, {&spec}, {"node_id", "pid", "taken_ms", "is_measured", "problem", "threads"}))
      kept[{row.text("node_id"), row.integer("pid")}] = stack_of(row);
  });
  std::vector<ProcessStack> stacks;
  for (const StackRequest& request : requests) {
    const auto found = kept.find({request.node_id, request.pid});
    stacks.push_back(found != kept.end() ? found->second
                                         : ProcessStack{.node_id = request.node_id,
                                                        .pid = request.pid,
                                                        .problem = "it was not recorded"});
  }
  return stacks;
}

std::vector<ProcessProfile> RecordedSources::profile(const ProfileRequest& request, Deadline) {
  return {request.processes.size(),
          {.problem = RecordedSources::check_has_processes().error().message}};
}

std::map<std::string, TaskGauges> RecordedSources::task_gauges(const std::set<std::string>&,
                                                               Deadline) const {
  return {};
}

}  // namespace rayscope
