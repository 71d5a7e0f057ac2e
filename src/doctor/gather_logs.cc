// The few logs that hold evidence which Ray's tables lack.

#include <re2/re2.h>

#include <ranges>

#include "base/parallel.h"
#include "doctor/blame.h"
#include "doctor/gather.h"
#include "state/log_finder.h"

namespace rayscope {
namespace {

constexpr std::size_t kLatestFew = 12;
constexpr std::size_t kMaxTailBytes = 256U << 10U;

using Jobs = std::vector<std::function<void()>>;

void run(const Jobs& jobs) {
  in_parallel(jobs.size(), [&](std::size_t i) { jobs[i](); });
}

std::optional<std::string> tail_of(StateService& state, LogAsk ask, Deadline deadline) {
  ask.tail = 150;
  const auto parts = LogFinder(state, deadline).locate(ask);
  if (!parts) return std::nullopt;
  std::string text;
  const auto keep = [&](std::string_view bytes) -> Status {
    text += bytes;
    text.erase(0, text.size() - std::min(text.size(), kMaxTailBytes));
    return Clock::now() < deadline ? Status() : Error{ErrorKind::Timeout, "out of time"};
  };
  for (const LogPart& part : *parts) {
    if (!NodeLogs(state).read(part, time_left(deadline), keep)) return std::nullopt;
  }
  return text;
}

// Only a server that was watching has probed a dead node. The GCS logs how its own checks failed.
void read_manner_of_death(StateService& state, NodeFact& node, Deadline deadline) {
  static const RE2 kStatus(R"(status (\d+))");
  const auto lines =
      LogFinder(state, deadline)
          .search_head({"Health check failed for node " + node.id, {"gcs_server.out"}, 20});
  int status = 0;
  if (lines && !lines->found.empty() &&
      RE2::PartialMatch(lines->found.back().text, kStatus, &status))
    node.probe = status == 4 ? "TIMED_OUT" : "REFUSED";
}

void find_lives_and_deaths(StateService& state, Deadline deadline, Snapshot& snapshot) {
  Jobs jobs;
  for (auto& entry : snapshot.actors) {
    ActorFact& actor = entry.second;
    if (std::ssize(actor.workers) > actor.restarts || actor.restarts == 0 ||
        jobs.size() == kLatestFew)
      continue;
    jobs.emplace_back([&] {
      const auto lives = LogFinder(state, deadline).lives_of_actor(actor.id);
      if (lives) actor.workers.clear();
      for (const auto& life : lives ? *lives : std::vector<LogFinder::Worker>())
        actor.workers.push_back(life.id);
    });
  }
  for (auto& entry : snapshot.nodes) {
    NodeFact& node = entry.second;
    if (!died_unexpectedly(node) || (!node.probe.empty() && node.probe != "OK") ||
        jobs.size() == 2 * kLatestFew)
      continue;
    jobs.emplace_back([&] { read_manner_of_death(state, node, deadline); });
  }
  run(jobs);
}

// The latest crash of each function and class.
std::set<std::string> telling_workers(const Snapshot& snapshot) {
  std::map<std::string, const WorkerFact*> latest;
  const auto consider = [&](const std::string& what, const WorkerFact* worker) {
    const WorkerFact*& known = latest[what];
    if (known == nullptr || known->end_ms < worker->end_ms) known = worker;
  };
  for (const auto& [id, victims] : victims_by_culprit(snapshot, Cause::Crash)) {
    consider(victims.job_id() + (victims.actors.empty() ? victims.tasks[0]->function
                                                        : victims.actors[0]->class_name),
             &snapshot.dead_workers.at(id));
  }
  for (const auto& [id, actor] : snapshot.actors) {
    for (const WorkerFact* crash : crashes_of(snapshot, actor)) consider(id, crash);
  }
  std::vector<const WorkerFact*> workers;
  for (const auto& [what, worker] : latest) workers.push_back(worker);
  std::ranges::sort(workers, std::greater(), &WorkerFact::end_ms);
  std::set<std::string> ids;
  for (const WorkerFact* worker : workers | std::views::take(2 * kLatestFew))
    ids.insert(worker->id);
  return ids;
}

}  // namespace

void gather_logs(StateService& state, Deadline deadline, Snapshot& snapshot) {
  find_lives_and_deaths(state, sooner(deadline, time_left(deadline) / 2), snapshot);
  Jobs jobs;
  for (const std::string& id : telling_workers(snapshot)) {
    jobs.emplace_back([&, &worker = snapshot.dead_workers.at(id)] {
      worker.last_output = tail_of(state, {.worker = worker.id, .err = true}, deadline);
      if (worker.last_output && last_lines(*worker.last_output, 1).empty())
        worker.last_output = tail_of(state, {.worker = worker.id}, deadline).value_or("");
    });
  }
  std::size_t job_logs = 0;
  for (JobFact& job : snapshot.jobs | std::views::reverse) {
    const bool may_have_failed = job.submission_id.empty() || job.status == "FAILED";
    if (!may_have_failed || ++job_logs > kLatestFew) continue;
    jobs.emplace_back(
        [&] { job.log_tail = tail_of(state, {.job = job.name()}, deadline).value_or(""); });
  }
  run(jobs);
}

}  // namespace rayscope
