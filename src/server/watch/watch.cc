#include "server/watch/watch.h"

#include "base/counters.h"
#include "base/log.h"
#include "doctor/gather/gather.h"
#include "model/known_secrets.h"
#include "model/row_json.h"
#include "model/secrets.h"
#include "server/watch/webhook.h"
#include "state/sources/error_if_thrown.h"

namespace rayscope {
namespace {

constexpr Millis kCheckTime = 30s;
constexpr Millis kKeyValueTime = 2s;
constexpr Millis kObjectsKept = 30s;
constexpr std::size_t kMaxOpenEpisodes = 10'000;
constexpr const char* kNoticesSpace = "rayscope";

Counter checks_made("checks", "Checks that the server's doctor has made.");

Diagnosis nothing_checked(const Error& error) {
  Diagnosis diagnosis;
  for (const Rule& rule : all_rules()) {
    diagnosis.unchecked.emplace_back(rule.code, error.message);
    diagnosis.blind.emplace(rule.code);
  }
  return diagnosis;
}

bool lack_the_same(const Unchecked& one, const Unchecked& other) {
  return std::ranges::equal(one | std::views::keys, other | std::views::keys);
}

}  // namespace

Watch::Watch(LiveCluster& cluster, const std::string& notify_url)
    : cluster_(cluster), logs_([secrets = cluster.sources().decoding().secrets](std::string& text) {
        mask_log_text(text, *secrets->list());
      }) {
  const Result<Webhook> webhook = Webhook::at(notify_url);
  report_notify_problem(webhook || notify_url.empty()
                            ? ""
                            : "No notifications are sent: " + webhook.error().message + ".");
  if (!webhook) return;
  // The list is kept in the GCS, which outlives even a server that keeps no recording.
  const std::string key = "notified_" + webhook->fingerprint();
  notifier_.emplace(
      cluster.service().identity().session_name,
      Notifier::Links{
          [webhook = *webhook](std::string body) { return webhook.post(std::move(body)); },
          [&cluster, key]() -> Result<std::string> {
            TRY_ASSIGN(const auto kept,
                       cluster.gcs().kv_get(kNoticesSpace, key, after(kKeyValueTime)));
            return kept.value_or("");
          },
          [&cluster, key](const std::string& text) {
            return cluster.gcs().kv_put(kNoticesSpace, key, text, after(kKeyValueTime));
          },
          std::bind_front(&Watch::report_notify_problem, this)});
}

void Watch::report_notify_problem(const std::string& problem) {
  if (std::exchange(notify_problem_, problem) == problem) return;
  if (!problem.empty()) log_warning("{}", problem);
  std::ignore = cluster_.store().set_facts({{kNotifyProblemFact, problem}});
}

Result<Usage> Watch::check() {
  StateService& state = cluster_.service();
  if (!episodes_) {
    TRY(state.read(after(kCheckTime), [&](StateView& view) {
      episodes_.emplace(
          read_episodes(view, with_liveness(Resource::Findings, true), kMaxOpenEpisodes));
    }));
  }
  const bool refreshes_objects = Clock::now() >= read_objects_at_;
  Result<Snapshot> snapshot = error_if_thrown([&] {
    return gather_snapshot(state, {.deadline = after(kCheckTime),
                                   .is_asked_for = false,
                                   .refreshes_objects = refreshes_objects,
                                   .log_cache = &logs_});
  });
  const Result<Diagnosis> diagnosis =
      !snapshot ? snapshot.error()
                : error_if_thrown([&]() -> Result<Diagnosis> { return diagnose(*snapshot); });
  checks_made.add();
  TRY(keep(diagnosis ? *diagnosis : nothing_checked(diagnosis.error()),
           snapshot ? &*snapshot : nullptr));
  if (!diagnosis) return diagnosis.error();
  if (refreshes_objects && snapshot->has_read_objects) read_objects_at_ = after(kObjectsKept);
  return std::move(snapshot->usage);
}

Status Watch::keep(const Diagnosis& diagnosis, const Snapshot* snapshot) {
  const std::int64_t now_ms = unix_ms();
  std::set<std::string> ended_jobs;
  std::vector<Row> stacks;
  if (snapshot != nullptr) {
    for (const JobFact& job : snapshot->jobs) {
      if (!job.is_live()) ended_jobs.insert(job.id);
    }
    for (const auto& [key, stack] : snapshot->stacks) stacks.push_back(stack_row(stack));
  }
  const EpisodeBook::Changes changes = episodes_->update(diagnosis, ended_jobs, now_ms);
  if (notifier_) notifier_->update(episodes_->open_alarms(), now_ms);
  std::vector<Row> findings;
  std::vector<Row> reports;
  std::ranges::transform(changes.to_store, std::back_inserter(findings), episode_row);
  std::ranges::transform(changes.to_report, std::back_inserter(reports), report_row);
  if (run_.first_ms == 0 || !lack_the_same(run_.unchecked, diagnosis.unchecked))
    run_ = {now_ms, now_ms, diagnosis.unchecked};
  run_.last_ms = now_ms;
  const std::vector<Row> run = {check_row(run_)};
  // The nodes of a cluster that is going down answer nothing, and its recording should keep the
  // last stacks.
  const bool replaces_stacks = !diagnosis.blind.contains("standing-still");
  if (!replaces_stacks) {
    std::erase_if(stacks, [](const Row& row) {
      return whole_record(Resource::Stacks, row).text("threads") == "[]";
    });
  }
  return cluster_.store().change([&, now = Clock::now()](Connection& connection, TaskWriter&) {
    for (const RowBatch& batch : {RowBatch{Resource::Findings, findings, "", now},
                                  {Resource::FindingReports, reports, "", now},
                                  {Resource::Checks, run, "", now},
                                  {Resource::Stacks, stacks, "", now, replaces_stacks}})
      write_rows(connection, batch, true);
  });
}

}  // namespace rayscope
