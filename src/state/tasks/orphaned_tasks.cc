#include "state/tasks/orphaned_tasks.h"

#include "base/counters.h"
#include "base/text.h"
#include "model/short_id.h"
#include "model/task_ids.h"
#include "state/tasks/outcome_inference.h"
#include "store/tasks/unreported_tasks.h"

namespace rayscope {
namespace {

constexpr std::int64_t kMaxGroups = 200'000;
constexpr std::size_t kOrphansPerSearch = 200'000;
constexpr std::size_t kOrphansPerWrite = 1000;

LossCounter missing_tails("job_tails_missing",
                          "Jobs whose driver exited before Ray had sent all its task events.");

struct Orphan {
  Attempt attempt;
  std::shared_ptr<const InferredOutcome> outcome;

  // If the task's worker saw it end, or reports so later, the store uses that end instead.
  void add_to(std::vector<TaskUpdate>& updates) const {
    TaskUpdate& update =
        updates.emplace_back(TaskUpdate{attempt.task_id, attempt.number, TaskSource::Inferred});
    if (outcome->kind == InferredOutcome::Kind::Failed) {
      update.transitions[kFailed] = std::max<std::int64_t>(1, outcome->time_ms);
      update.text[TaskText::ErrorType] = outcome->error_type;
      update.text[TaskText::ErrorMessage] = outcome->message;
    }
    if (outcome->kind != InferredOutcome::Kind::Unknown) return;
    updates.push_back({attempt.task_id, attempt.number, TaskSource::Dropped});
    if (const std::string id = to_hex(attempt.task_id); id == driver_task_id(job_id_in(id)))
      missing_tails.add();
  }
};

class OrphanSearch {
 public:
  OrphanSearch(Reader& reader, const OrphanCheck& check)
      : reader_(reader), check_(check), inference_(reader, check.only_jobs) {}

  std::vector<Orphan> run() && {
    find_defined();
    if (check_.task_id.empty()) find_undefined();
    return std::move(orphans_);
  }

 private:
  // An outcome is stored only after the owner has had time to report the real one.
  bool is_due(const std::optional<InferredOutcome>& outcome) const {
    return outcome &&
           (check_.only_jobs || outcome->time_ms < check_.as_of_ms - kTimeToReportAnEndMs);
  }

  // Tasks that agree in all of kColumns share an outcome, so it is inferred once for each group.
  void find_defined() {
    const ResourceSpec& spec = spec_of(Resource::Tasks);
    Selection live = Selection{&spec}.where("live", Operator::Equal, 1);
    if (!check_.task_id.empty()) live.where("task_id", Operator::Equal, check_.task_id);
    const auto by = std::make_shared<const std::vector<const Column*>>(
        columns_named(spec, OutcomeInference::kColumns));
    std::map<Row, std::shared_ptr<const InferredOutcome>> outcomes;
    for (const Group& group : reader_.group(live, *by, nullptr, kMaxGroups)) {
      if (auto outcome = inference_.infer({by, group.key}); is_due(outcome))
        outcomes[group.key] = std::make_shared<const InferredOutcome>(*std::move(outcome));
    }
    if (outcomes.empty()) return;
    // The columns of a group's key come first, so that a row starts with its key.
    std::vector<std::string_view> names = OutcomeInference::kColumns;
    names.insert(names.end(), {"task_id", "attempt_number"});
    const auto columns =
        std::make_shared<const std::vector<const Column*>>(columns_named(spec, names));
    reader_.scan(live, *columns, [&](Row& row) {
      const auto outcome = outcomes.find(Row(row.begin(), row.begin() + std::ssize(*by)));
      if (outcome == outcomes.end()) return true;
      const Record task(columns, std::move(row));
      orphans_.push_back({{from_hex(task.text("task_id")).value_or(""),
                           static_cast<std::int32_t>(task.integer("attempt_number"))},
                          outcome->second});
      return orphans_.size() < kOrphansPerSearch;
    });
  }

  // Only their workers have reported these tasks. They get the end that the worker saw, if it saw
  // one, and are never failed by inference.
  void find_undefined() {
    for (const std::string& job_id : jobs_with_undefined_tasks(reader_)) {
      const std::optional<InferredOutcome> end = inference_.end_of_job(job_id);
      if (!end || !is_due(end)) continue;
      const auto left_to_its_worker = std::make_shared<const InferredOutcome>(
          InferredOutcome{.kind = end->kind == InferredOutcome::Kind::Unknown
                                      ? end->kind
                                      : InferredOutcome::Kind::MayStillRun});
      for (Attempt& attempt :
           undefined_tasks(reader_, job_id, end->time_ms + kTimeToReportAnEndMs, kOrphansPerSearch))
        orphans_.push_back({std::move(attempt), left_to_its_worker});
    }
  }

  Reader& reader_;
  const OrphanCheck& check_;
  OutcomeInference inference_;
  std::vector<Orphan> orphans_;
};

}  // namespace

Status end_orphaned_tasks(Store& store, const OrphanCheck& check) {
  for (bool may_be_more = true; may_be_more;) {
    std::vector<Orphan> orphans;
    TRY(store.read(after(60s),
                   [&](Reader& reader) { orphans = OrphanSearch(reader, check).run(); }));
    std::vector<TaskUpdate> updates;
    for (const Orphan& orphan : orphans) {
      orphan.add_to(updates);
      if (updates.size() < kOrphansPerWrite && &orphan != &orphans.back()) continue;
      TRY(store.apply(updates));
      updates.clear();
    }
    // Tasks that may still run stay live, so a search that finds only those would repeat for ever.
    may_be_more = orphans.size() >= kOrphansPerSearch &&
                  std::ranges::any_of(orphans, [](const Orphan& orphan) {
                    return orphan.outcome->kind != InferredOutcome::Kind::MayStillRun;
                  });
  }
  return {};
}

Result<std::vector<std::string>> unreported_driver_ends(Store& store, std::int64_t as_of_ms) {
  const ResourceSpec& spec = spec_of(Resource::Tasks);
  const Selection running = Selection{&spec}
                                .where("type", Operator::Equal, "DRIVER_TASK")
                                .where("live", Operator::Equal, 1);
  std::vector<std::string> task_ids;
  TRY(store.read(after(60s), [&](Reader& reader) {
    for (const Group& job : reader.group(running, {&spec.column("job_id")}, nullptr, -1)) {
      const Value& job_id = job.key.front();
      const Selection ended =
          Selection{&spec_of(Resource::Drivers)}
              .where("job_id", Operator::Equal, job_id)
              .where("end_time_ms", Operator::Less, as_of_ms - kTimeToReportAnEndMs);
      if (reader.count(ended).stored > 0)
        task_ids.push_back(driver_task_id(std::string(text_in(job_id))));
    }
  }));
  return task_ids;
}

}  // namespace rayscope
