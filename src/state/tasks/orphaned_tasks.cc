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

  // The store adds what the worker has reported, or reports later.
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
      : reader_(reader), settlement_(check), judge_(reader, check.only_jobs) {}

  std::vector<Orphan> run() && {
    find_defined();
    if (settlement_.task_id.empty()) find_undefined();
    return std::move(orphans_);
  }

 private:
  bool is_due(const std::optional<InferredOutcome>& outcome) const {
    return outcome && (settlement_.only_jobs ||
                       outcome->time_ms < settlement_.as_of_ms - kTimeToReportAnEndMs);
  }

  void find_defined() {
    const ResourceSpec& spec = spec_of(Resource::Tasks);
    Selection live = Selection{&spec}.where("live", Operator::Equal, 1);
    if (!settlement_.task_id.empty()) live.where("task_id", Operator::Equal, settlement_.task_id);
    const auto alike = std::make_shared<const std::vector<const Column*>>(
        columns_named(spec, OutcomeInference::kColumns));
    std::map<Row, std::shared_ptr<const InferredOutcome>> fates;
    for (const Group& group : reader_.group(live, *alike, nullptr, kMaxGroups)) {
      if (auto outcome = judge_.judge({alike, group.key}); is_due(outcome))
        fates[group.key] = std::make_shared<const InferredOutcome>(*std::move(outcome));
    }
    if (fates.empty()) return;
    std::vector<const Column*> columns = *alike;
    columns.insert(columns.end(), {&spec.column("task_id"), &spec.column("attempt_number")});
    reader_.scan(live, columns, [&](const Row& row) {
      const auto own = row.end() - 2;
      const auto outcome = fates.find(Row(row.begin(), own));
      if (outcome == fates.end()) return true;
      orphans_.push_back({{from_hex(text_in(own[0])).value_or(""),
                           static_cast<std::int32_t>(integer_in(own[1]).value_or(0))},
                          outcome->second});
      return orphans_.size() < kOrphansPerSearch;
    });
  }

  // Of these nothing is known but what their workers said, which is all that they are given.
  void find_undefined() {
    for (const std::string& job_id : jobs_with_undefined_tasks(reader_)) {
      const std::optional<InferredOutcome> end = judge_.end_of_job(job_id);
      if (!end || !is_due(end)) continue;
      const auto left_to_its_worker = std::make_shared<const InferredOutcome>(InferredOutcome{
          .kind = end->kind == InferredOutcome::Kind::Unknown ? end->kind
                                                              : InferredOutcome::Kind::GoesOn});
      for (Attempt& attempt :
           undefined_tasks(reader_, job_id, end->time_ms + kTimeToReportAnEndMs, kOrphansPerSearch))
        orphans_.push_back({std::move(attempt), left_to_its_worker});
    }
  }

  Reader& reader_;
  const OrphanCheck& settlement_;
  OutcomeInference judge_;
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
    // Those that go on would be found again.
    may_be_more = orphans.size() >= kOrphansPerSearch &&
                  std::ranges::any_of(orphans, [](const Orphan& orphan) {
                    return orphan.outcome->kind != InferredOutcome::Kind::GoesOn;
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
      const Selection ended =
          Selection{&spec_of(Resource::Drivers)}
              .where("job_id", Operator::Equal, job.key[0])
              .where("end_time_ms", Operator::Less, as_of_ms - kTimeToReportAnEndMs);
      if (reader.count(ended).stored > 0)
        task_ids.push_back(driver_task_id(std::string(text_in(job.key[0]))));
    }
  }));
  return task_ids;
}

}  // namespace rayscope
