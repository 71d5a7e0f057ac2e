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

std::map<std::string, TaskGauges> RecordedSources::task_gauges(const std::set<std::string>&,
                                                               Deadline) const {
  return {};
}

}  // namespace rayscope
