// When one rank fails, the others fail after it or are stopped, so only the first is named.

#include <ranges>

#include "doctor/evidence/blame.h"
#include "doctor/evidence/library_text.h"
#include "doctor/evidence/library_work.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr std::int64_t kStillLoopingMs = 5 * 60'000;

bool is_in_restart_loop(const Snapshot& snapshot, const LibraryFact& run) {
  return run.is_live() && run.integer("recent_failures") >= 2 &&
         run.integer("last_failure_ms") > snapshot.now_ms - kStillLoopingMs;
}

// Of a rank that raised nothing, Train knows only that its actor is gone.
Blame blame_for_lost_rank(const Snapshot& snapshot, const LibraryFact& run,
                          const LibraryFact* rank) {
  const ActorFact* actor =
      rank != nullptr ? find_fact(snapshot.actors, rank->text("actor_id")) : nullptr;
  return actor != nullptr && !run.has("error_site") ? blame_for(snapshot, *actor) : Blame();
}

std::string describe_cause(const Snapshot& snapshot, const LibraryFact& run, const Blame& blame) {
  switch (blame.cause) {
    case Cause::Crash:
      return fmt::format("its worker {}.", how_it_ended(snapshot.dead_workers.at(blame.culprit)));
    case Cause::Memory:
      return fmt::format("Ray killed it, because {} ran out of memory.",
                         mention_node(snapshot, blame.culprit));
    case Cause::Node:
      return fmt::format("it was lost with {}.", mention_node(snapshot, blame.culprit));
    default:
      return describe_error(run);
  }
}

Finding describe_failure(const Snapshot& snapshot, const LibraryFact& run, Severity severity,
                         std::string_view outcome) {
  const LibraryFact* first = nullptr;
  std::map<std::string, std::int64_t> causes;
  for (const LibraryFact* rank : parts_in(run, "FAILED")) {
    ++causes[fmt::format("rank {}", rank->integer("rank"))];
    if (run.has("failed_rank") && rank->integer("rank") == run.integer("failed_rank")) first = rank;
  }
  const Blame blame = blame_for_lost_rank(snapshot, run, first);
  Finding finding{
      .severity = severity,
      .summary = fmt::format(
          "{} {}{}: {}", mention(run), outcome,
          first != nullptr ? fmt::format(". Rank {} failed first", first->integer("rank")) : "",
          describe_cause(snapshot, run, blame)),
      .evidence = {describe_status(snapshot, run),
                   fmt::format("The last failure was {}{}.",
                               how_long_ago(snapshot, run.integer("last_failure_ms")),
                               first != nullptr
                                   ? fmt::format(", of pid {} on {}", first->integer("pid"),
                                                 mention_node(snapshot, first->text("node_id")))
                                   : "")},
      .remedy =
          first != nullptr
              ? fmt::format("Fix that rank's cause: the others only followed. {} has its output.",
                            command_for("logs", *first))
              : fmt::format("{} has its controller's output.", command_for("logs", run)),
      .weight = run.integer("last_failure_ms")};
  if (run.integer("failures") > 1 && !causes.empty())
    finding.evidence.push_back(fmt::format("Failures: {}.", most_frequent(causes)));
  if (run.has("error_site"))
    std::ranges::move(traceback_lines(run.text("traceback")), std::back_inserter(finding.evidence));
  add_thing(finding, run);
  if (first != nullptr) add_thing(finding, *first);
  if (blame.cause == Cause::Crash)
    add_crash(finding, snapshot, snapshot.dead_workers.at(blame.culprit));
  for (const TaskFact& task : snapshot.failed) {
    if (task.role.is_bookkeeping() && task.job_id == run.text("job_id"))
      finding.explained_tasks.push_back(&task);
  }
  return finding;
}

}  // namespace

Findings train_failed(const Snapshot& snapshot) {
  Findings findings;
  for (const LibraryFact& run : snapshot.libraries.runs) {
    if (run.state() == "ERRORED") {
      findings.push_back(
          describe_failure(snapshot, run,
                           downgrade_if_old(Severity::Error, snapshot, run.integer("end_time_ms"),
                                            run.text("job_id")),
                           "failed"));
    } else if (run.is_live() && run.integer("recent_failures") > 0 &&
               !is_in_restart_loop(snapshot, run)) {
      findings.push_back(describe_failure(snapshot, run, Severity::Info, "was restarted"));
    }
  }
  return findings;
}

Findings train_restart_loop(const Snapshot& snapshot) {
  Findings findings;
  for (const LibraryFact& run : snapshot.libraries.runs) {
    if (is_in_restart_loop(snapshot, run)) {
      findings.push_back(describe_failure(
          snapshot, run, Severity::Error,
          fmt::format("keeps restarting, after {}", count_of(run.integer("failures"), "failure"))));
    }
  }
  return findings;
}

}  // namespace rayscope
