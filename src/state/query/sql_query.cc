// Answers a user's SQL: refreshes the resources that it names, and runs it in a child process.

#include "base/text.h"
#include "base/units.h"
#include "net/http/admission.h"
#include "state/state_service.h"
#include "state/tasks/retired_tasks.h"
#include "store/store.h"

namespace rayscope {
namespace {

// This only searches for words. A false match in a string or a comment costs one needless refresh.
std::vector<Resource> resources_named_in(std::string_view sql) {
  const std::string text = to_lower(sql);
  const auto has = [&](std::string_view word) { return text.find(word) != std::string::npos; };
  std::vector<Resource> named;
  for (const ResourceSpec& spec : served_resources()) {
    const bool through_view =
        (spec.resource == Resource::Tasks && (has("task_totals") || has("task_transitions"))) ||
        (spec.resource == Resource::Metrics && has("metric_samples"));
    const bool for_namespaces =
        spec.resource == Resource::Jobs && (has("ray_namespace") || has("*"));
    if (has(spec.name) || through_view || for_namespaces) named.push_back(spec.resource);
  }
  return named;
}

}  // namespace

Result<Answer<SqlAnswer>> StateService::sql(const std::string& query, std::int64_t max_rows,
                                            Deadline deadline) {
  static AdmissionGate few_at_once(2, 16, 10s);  // each query may take much memory
  const std::vector<Resource> named = resources_named_in(query);
  TRY_ASSIGN(Notes notes, refresh(named, deadline));
  const AdmissionGate::Ticket ticket = few_at_once.enter(deadline);
  if (!ticket)
    return Error{ErrorKind::Overloaded, "other SQL queries are running. Try again shortly."};
  if (std::ranges::count(named, Resource::Tasks) > 0) {
    TRY(store_.read(after(1s), [&](Reader& reader) {
      if (note_tasks_only_in_totals(reader, notes) &&
          to_lower(query).find("task_totals") != std::string::npos)
        note_folded_counts(reader, {"name"}, notes);
    }));
  }
  TRY_ASSIGN(SqlAnswer answer,
             run_sql_in_child(store_, query, max_rows, std::max(deadline, after(1s))));
  if (answer.truncated)
    notes.warnings.push_back(
        fmt::format("Only the first {} rows are given.", format_count(answer.row_count)));
  return Answer<SqlAnswer>{std::move(answer), std::move(notes)};
}

}  // namespace rayscope
