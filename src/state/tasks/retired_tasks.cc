#include "state/tasks/retired_tasks.h"

#include "base/text.h"
#include "base/units.h"
#include "store/tasks/task_counts.h"

namespace rayscope {

void note_retired(Notes& notes, const Count& everything) {
  const std::int64_t retired = everything.retired.value_or(0);
  if (retired == 0) return;
  notes.lost["task_details_retired"] = retired;
  notes.warnings.push_back(
      fmt::format("{} older ended tasks are not included: only summaries by name, function, job, "
                  "state and error type still count them.",
                  format_count(retired)));
}

bool note_tasks_only_in_totals(Reader& reader, Notes& notes) {
  const std::int64_t retired = reader.count({&spec_of(Resource::Tasks)}).retired.value_or(0);
  if (retired == 0) return false;
  notes.lost["task_details_retired"] = retired;
  notes.warnings.push_back(
      fmt::format("{} older ended tasks are only in task_totals.", format_count(retired)));
  return true;
}

void note_folded_counts(Reader& reader, const std::vector<std::string_view>& columns,
                        Notes& notes) {
  const auto uses = [&](std::string_view name) { return std::ranges::count(columns, name) > 0; };
  if (!uses("name") && !uses("func_or_class_name") && !uses("job_id") && !uses("ray_namespace"))
    return;
  const FoldedTasks folded = count_folded_tasks(reader.connection());
  const std::int64_t count = uses("name") ? folded.without_name : folded.without_function_and_job;
  if (count == 0) return;
  notes.lost["task_names_retired"] = count;
  notes.warnings.push_back(fmt::format(
      "{} older ended tasks are counted as {}: retention deleted their {}.", format_count(count),
      quote(kOtherTasks), uses("name") ? "names" : "names, functions and jobs"));
}

void note_untimed_tasks(Reader& reader, Notes& notes) {
  const std::int64_t untimed = count_untimed_tasks(reader.connection());
  if (untimed == 0) return;
  notes.lost["task_details_retired"] = untimed;
  notes.warnings.push_back(fmt::format(
      "The times of {} older ended tasks are not known: an earlier rayscope deleted them.",
      format_count(untimed)));
}

}  // namespace rayscope
