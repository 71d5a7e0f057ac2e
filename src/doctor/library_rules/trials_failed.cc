// A sweep with failed trials still succeeds as a job, so only their age makes them less serious.

#include <ranges>

#include "base/text.h"
#include "doctor/evidence/library_text.h"
#include "doctor/evidence/library_work.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr std::size_t kTrialsShown = 6;

using Trials = std::vector<const LibraryFact*>;

// The parameters that all of the failed have in common, and that no trial ended well with.
Json telling_params(const Trials& failed, const Trials& of_experiment) {
  boost::json::object telling = members(failed[0]->json("params"));
  const auto drop_if = [&](const LibraryFact& trial, bool is_equal) {
    const Json params = trial.json("params");
    for (auto entry = telling.begin(); entry != telling.end();)
      entry = (member(params, entry->key()) == entry->value()) == is_equal ? telling.erase(entry)
                                                                           : std::next(entry);
  };
  for (const LibraryFact* trial : failed) drop_if(*trial, false);
  bool has_contrast = false;
  for (const LibraryFact* trial : of_experiment) {
    if (trial->state() == "TERMINATED") drop_if(*trial, true);
    has_contrast = has_contrast || trial->state() == "TERMINATED";
  }
  return has_contrast && failed.size() > 1 ? telling : Json();
}

Finding describe_trials(const Snapshot& snapshot, const Trials& failed,
                        const Trials& of_experiment) {
  const LibraryFact& last = *failed.back();
  std::int64_t last_ms = 0;
  for (const LibraryFact* trial : failed)
    last_ms = std::max(last_ms,
                       trial->has("end_time_ms") ? trial->integer("end_time_ms") : snapshot.now_ms);
  const bool were_retried = std::ranges::count(failed, "ERROR", &LibraryFact::state) == 0;
  Finding finding{
      .severity =
          were_retried ? Severity::Info : downgrade_if_old(Severity::Warning, snapshot, last_ms),
      .summary =
          fmt::format("{} of experiment {} failed{}{}", count_of(std::ssize(failed), "trial"),
                      last.text("experiment"), were_retried ? ", and Tune tried again," : "",
                      last.has("error") ? " with " + describe_error(last) : "."),
      .remedy = fmt::format(
          "Fix that code, or leave those parameters out of the search. {} has one's output.",
          command_for("logs", last)),
      .weight = std::ssize(failed)};
  if (const std::string shared = describe_values(telling_params(failed, of_experiment));
      !shared.empty())
    finding.evidence.push_back(
        fmt::format("All of them have {}, and no trial that ended well has.", shared));
  for (const LibraryFact* trial : failed | std::views::take(kTrialsShown)) {
    finding.evidence.push_back(fmt::format("{}, after {}: {}", trial->id(),
                                           count_of(trial->integer("iterations"), "iteration"),
                                           describe_values(trial->json("params"))));
  }
  std::ranges::move(traceback_lines(last.text("traceback")), std::back_inserter(finding.evidence));
  for (const LibraryFact* trial : failed) add_thing(finding, *trial);
  const std::string type = parse_exception(last.text("traceback")).type;
  for (const TaskFact& task : snapshot.failed) {
    if (task.role.kind == Role::Kind::Trial && task.error_type == "TASK_EXECUTION_EXCEPTION" &&
        (finding.jobs.empty() || finding.jobs.contains(task.job_id)) &&
        (task.raised.type.empty() || task.raised.type == type))
      finding.explained_tasks.push_back(&task);
  }
  return finding;
}

}  // namespace

Findings trials_failed(const Snapshot& snapshot) {
  std::map<std::string, Trials> by_experiment;
  for (const LibraryFact& trial : snapshot.libraries.trials)
    by_experiment[trial.text("experiment")].push_back(&trial);
  Findings findings;
  for (const auto& [experiment, trials] : by_experiment) {
    std::map<std::string, Trials> by_exception;
    for (const LibraryFact* trial : trials) {
      const std::string error = trial->text("error");
      if (trial->state() == "ERROR" || !error.empty())
        by_exception[error.substr(0, error.find(':')) + trial->text("error_site")].push_back(trial);
    }
    for (const auto& [exception, failed] : by_exception)
      findings.emplace_back(describe_trials(snapshot, failed, trials)).identity =
          experiment + exception;
  }
  return findings;
}

}  // namespace rayscope
