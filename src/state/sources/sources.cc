#include "state/sources/sources.h"

#include <ranges>

#include "base/text.h"
#include "base/units.h"
#include "model/resource.h"
#include "store/file/store_file.h"
#include "store/replica/archive_facts.h"
#include "store/series/metric_writer.h"
#include "store/tasks/unreported_tasks.h"

namespace rayscope {
namespace {

constexpr int kJobsNamed = 10;

}  // namespace

Status note_stored_losses(Store& store, Resource resource, Deadline deadline, Notes& notes) {
  Facts facts;
  std::int64_t dropped = 0;
  std::vector<std::string> cut_jobs;
  TRY(store.read(std::max(deadline, after(1s)), [&](Reader& reader) {
    facts = read_facts(reader.connection());
    if (resource != Resource::Tasks) return;
    dropped = reader.count_dropped_tasks();
    if (dropped > 0) cut_jobs = jobs_without_tail(reader);
  }));
  const auto fact = [&](const std::string& name) { return integer_in(facts[name]).value_or(0); };
  const auto note = [&](const char* kind, std::int64_t count, std::string_view sentence) {
    if (count <= 0) return;
    notes.lost[kind] = count;
    notes.warnings.push_back(fmt::format("{} {}", format_count(count), sentence));
  };
  for (const std::string& trouble : {store.trouble(), std::string(text_in(facts["trouble"]))}) {
    if (!trouble.empty()) notes.warnings.push_back(trouble);
  }
  if (const std::string_view original = text_in(facts["copy_of"]); !original.empty()) {
    notes.warnings.push_back(
        fmt::format("This copy was made at {}, while the cluster ran. What followed is in {}.",
                    format_local_time(fact("last_seen_ms")), original));
  }
  // A copy has the problems that the upload had before it recovered.
  const bool is_original = !facts.contains(kLastSegmentFact) && !store.has_ended();
  if (const auto warning = text_in(facts[is_original ? kUploadProblemFact : kCopyWarningFact]);
      !warning.empty())
    notes.warnings.emplace_back(warning);
  const std::string_view name = spec_of(resource).name;
  note("ended_rows_retired", fact(fmt::format("retired_{}", name)),
       fmt::format("ended {} were deleted by retention.", replace_all(name, "_", " ")));
  if (resource == Resource::ClusterEvents)
    note("old_cluster_events", fact("old_cluster_events"), "older events were deleted.");
  if (const std::string_view problem = text_in(facts[kNotifyProblemFact]);
      resource == Resource::Findings && !problem.empty())
    notes.warnings.emplace_back(problem);
  const std::optional<Library> library = library_of(resource);
  if (library) {
    note(kRefusedMetricsFact, fact(refused_facts_of(*library)),
         "readings of this library's metrics found no room in the store, so rows or figures are "
         "missing.");
  }
  if (resource == Resource::Metrics) {
    note(kRefusedMetricsFact, fact(kRefusedMetricsFact),
         "readings of new series found no room in the store.");
    note(kEvictedMetricsFact, fact(kEvictedMetricsFact),
         "older series were deleted to bound the store.");
  }
  if (resource == Resource::Metrics || library == Library::Serve) {
    note(kMetricGapsFact, fact(kMetricGapsFact),
         "restart(s) of an agent may each have lost one report of its node's counts.");
  }
  if (resource != Resource::Tasks) return {};
  // The GCS's counts include the attempts that workers dropped, which are noted separately.
  const std::int64_t evicted_earlier = fact("evicted_before_gcs_restart") - dropped;
  note("tasks_evicted_before_gcs_restart", evicted_earlier,
       "task attempts are not included: Ray evicted or dropped them before the GCS restarted.");
  note("tasks_evicted_by_gcs", fact("evicted_tasks") + std::min<std::int64_t>(0, evicted_earlier),
       "task attempts are not included: Ray evicted or dropped them before rayscope could read "
       "them.");
  note("unfinished_tasks_forgotten", fact("unfinished_tasks_forgotten"),
       "task attempts are not included: the GCS evicted them, or restarted, before they ended.");
  note("gcs_restarts", fact("gcs_restarts_with_loss"),
       "restart(s) of the GCS lost any tasks that it had been given since rayscope's last read.");
  note("oversized_task_events", fact("oversized_task_events"),
       "task events were over 4 MiB, so their longest texts were cut or left out.");
  note("unreadable_task_events", fact("unreadable_task_events"),
       "task events could not be read, so tasks may be missing or show an earlier state.");
  // The same states may have been both pushed and read.
  note("unknown_task_states",
       std::max(fact("unknown_states_pushed"), fact("unknown_states_in_gcs")),
       "times or more, a task entered a state that this rayscope does not know, and is shown in "
       "the one before. Upgrade rayscope.");
  // Each of those jobs has a row that stands for its driver.
  note("tasks_dropped_by_workers", dropped - std::ssize(cut_jobs),
       "task attempts are not included: Ray dropped the events that say how they ended.");
  note(
      "job_tails_missing", std::ssize(cut_jobs),
      fmt::format("of the jobs may lack their last tasks, as the driver exited before Ray had sent "
                  "all its events: {}.",
                  join(cut_jobs | std::views::take(kJobsNamed), ", ")));
  note("task_events_buffer_full", fact("unsent_task_events"),
       "task events found no room on their nodes while the server was out of reach.");
  if (fact("gcs_has_no_tasks") != 0) {
    notes.warnings.emplace_back(
        "The GCS is given no task events: they are off, or bypass it. Start the cluster with "
        "`rayscope run` to see its tasks.");
  }
  return {};
}

}  // namespace rayscope
