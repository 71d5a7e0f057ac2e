#include <future>

#include "analysis/report/compare.h"
#include "analysis/report/report_json.h"
#include "api/answer_json.h"
#include "api/routes/route_lists.h"
#include "net/http/admission.h"

namespace rayscope {
namespace {

Result<boost::json::object> report_on(const Call& call, std::string_view job, Notes& notes,
                                      bool with_path_tasks = false) {
  static AdmissionGate few_at_once(2, 16, 10s);  // each may read millions of tasks
  const AdmissionGate::Ticket ticket = few_at_once.enter(call.deadline);
  if (!ticket)
    return Error{ErrorKind::Overloaded, "other reports are being made. Try again shortly."};
  TRY_ASSIGN(Answer<JobReport> answer, report_job(call.state, job, call.deadline));
  for (Loss& loss : answer.content.losses)
    loss.command_hint = with_history_option(call.state, loss.command_hint);
  notes = std::move(answer.notes);
  boost::json::object fields = report_json(answer.content, call.state.identity());
  if (with_path_tasks) fields["path_tasks"] = path_tasks_json(answer.content);
  return fields;
}

HttpResponse answer_with(const boost::json::object& fields, const Notes& notes) {
  JsonWriter out;
  out.begin_object();
  for (const auto& field : fields) write_json(out.key(field.key()), field.value());
  return finish_answer(out, notes);
}

Result<HttpResponse> report(const Call& call) {
  Notes notes;
  TRY_ASSIGN(const bool with_path_tasks, call.flag("path_tasks"));
  TRY_ASSIGN(const auto fields, report_on(call, call.text("job"), notes, with_path_tasks));
  return answer_with(fields, notes);
}

Result<HttpResponse> diff(const Call& call) {
  if (call.text("a").empty() || call.text("b").empty())
    return invalid("give two jobs, as a and b.");
  Notes notes;
  Notes of_b;
  auto second =
      std::async(std::launch::async, [&] { return report_on(call, call.text("b"), of_b); });
  TRY_ASSIGN(const auto a, report_on(call, call.text("a"), notes));
  TRY_ASSIGN(const auto b, second.get());
  // Two reports of one cluster name the same losses.
  for (const auto& [kind, count] : std::exchange(of_b.lost, {}))
    notes.lost[kind] = std::max(notes.lost[kind], count);
  notes.add(of_b);
  return answer_with(compare_reports(a, b), notes);
}

}  // namespace

void add_report_routes(std::vector<Route>& routes) {
  routes.push_back(
      {"/api/v1/report",
       "Where a job's wall time went, and what it lost most to.",
       report,
       {{"job", "string", "Its id or submission id; the latest job by default."},
        {"path_tasks", "boolean", "Whether to list the tasks on the critical path."}}});
  routes.push_back({"/api/v1/diff",
                    "Why one job took longer than another.",
                    diff,
                    {{"a", "string", "The job to compare with."},
                     {"b", "string", "The job whose difference is explained."}}});
}

}  // namespace rayscope
