#include "api/answer_json.h"
#include "api/routes/route_lists.h"
#include "api/sql_process.h"
#include "base/text.h"
#include "base/units.h"
#include "net/http/admission.h"

namespace rayscope {
namespace {

constexpr std::int64_t kMaxRows = 100'000;

// A word in a string or a comment costs only a needless refresh.
std::vector<Resource> resources_named_in(std::string_view sql) {
  const std::string text = to_lower(sql);
  const auto has = [&](std::string_view word) { return text.find(word) != std::string::npos; };
  std::vector<Resource> named;
  for (const ResourceSpec& spec : served_resources()) {
    const bool through_view =
        spec.resource == Resource::Tasks && (has("task_totals") || has("task_transitions"));
    const bool for_namespaces =
        spec.resource == Resource::Jobs && (has("ray_namespace") || has("*"));
    if (has(spec.name) || through_view || for_namespaces) named.push_back(spec.resource);
  }
  return named;
}

Result<HttpResponse> sql(const Call& call) {
  static AdmissionGate few_at_once(2, 16, 10s);  // each may take much memory
  const std::string query(call.text("query"));
  TRY_ASSIGN(const std::int64_t limit, call.integer("limit", kMaxPageRows, 1, kMaxRows));
  const std::vector<Resource> named = resources_named_in(query);
  TRY_ASSIGN(Notes notes, call.state.refresh(named, call.deadline));
  const AdmissionGate::Ticket ticket = few_at_once.enter(call.deadline);
  if (!ticket)
    return Error{ErrorKind::Overloaded, "other SQL queries are running. Try again shortly."};
  if (std::ranges::count(named, Resource::Tasks) > 0) {
    TRY(call.state.store().read(after(1s), [&](Reader& reader) {
      const std::int64_t retired = reader.count({&spec_of(Resource::Tasks)}).retired.value_or(0);
      if (retired == 0) return;
      notes.lost["task_details_retired"] = retired;
      notes.warnings.push_back(
          fmt::format("{} older ended tasks are only in task_totals.", format_count(retired)));
      if (to_lower(query).find("task_totals") != std::string::npos)
        note_folded_counts(reader, {"name"}, notes);
    }));
  }
  TRY_ASSIGN(const SqlAnswer answer, run_sql_in_child(call.state.store(), query, limit,
                                                      std::max(call.deadline, after(1s))));
  if (answer.truncated)
    notes.warnings.push_back(
        fmt::format("Only the first {} rows are given.", format_count(answer.row_count)));

  JsonWriter out;
  out.begin_object().key("columns").raw(answer.columns_json).key("rows").raw(answer.rows_json);
  return finish_answer(out.key("truncated").boolean(answer.truncated), notes);
}

}  // namespace

void add_sql_routes(std::vector<Route>& routes) {
  routes.push_back({"/api/v1/sql",
                    "Runs one SELECT over the documented views.",
                    sql,
                    {{"query", "string", "The statement, in SQLite's dialect."},
                     {"limit", "integer", "The most rows: 10,000 by default, at most 100,000."}}});
}

}  // namespace rayscope
