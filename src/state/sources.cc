#include "state/sources.h"

#include <ranges>

#include "base/text.h"
#include "base/units.h"
#include "model/resource.h"
#include "store/store_file.h"
#include "store/unreported_tasks.h"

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
  const std::string_view name = spec_of(resource).name;
  note("ended_rows_retired", fact(fmt::format("retired_{}", name)),
       fmt::format("ended {} were deleted by retention.", replace_all(name, "_", " ")));
  if (resource != Resource::Tasks) return {};
  note("tasks_evicted_by_gcs", fact("evicted_tasks") - dropped,
       "task attempts are not included: Ray evicted or dropped them before rayscope could read "
       "them.");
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
