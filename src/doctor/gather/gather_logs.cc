// Reads the few logs that hold evidence which Ray's tables lack.

#include <re2/re2.h>

#include <ranges>

#include "base/parallel.h"
#include "base/text.h"
#include "doctor/evidence/blame.h"
#include "doctor/gather/gather.h"
#include "state/logs/log_finder.h"

namespace rayscope {
namespace {

constexpr std::size_t kLatestFew = 12;
constexpr std::size_t kMaxTailBytes = 256U << 10U;

using LogReads = std::vector<std::function<void()>>;

void run(const LogReads& reads) {
  in_parallel(reads.size(), [&](std::size_t i) { reads[i](); });
}

std::optional<std::string> read_tail(StateService& state, LogRequest request, Deadline deadline) {
  if (request.tail < 0) request.tail = 150;
  const auto parts = LogFinder(state, deadline).locate(request);
  if (!parts) return std::nullopt;
  std::string text;
  const auto keep = [&](std::string_view bytes) -> Status {
    text += bytes;
    text.erase(0, text.size() - std::min(text.size(), kMaxTailBytes));
    return Clock::now() < deadline ? Status() : Error{ErrorKind::Timeout, "out of time"};
  };
  for (const LogPart& part : *parts) {
    if (!state.logs().read(part, time_left(deadline), keep)) return std::nullopt;
  }
  return without_colours(text);
}

struct LogAccess {
  StateService& state;
  LogCache* cache;
  Deadline deadline;

  // `key` must change when the text is known to have.
  LogCache::Text remembered(const std::string& key,
                            const std::function<LogCache::Text()>& read) const {
    return cache != nullptr ? cache->get(key, read) : read();
  }

  LogCache::Text tail(const LogRequest& request, std::int64_t version = 0) const {
    return remembered(fmt::format("{}/{}/{}/{}/{}/{}/{}", request.job, request.worker, request.node,
                                  request.file, request.err, request.tail, version),
                      [&] { return read_tail(state, request, deadline); });
  }
};

// A dead node has a probe result only if a server was running when it died. Otherwise the GCS's log
// says how its own health checks failed.
void read_manner_of_death(const LogAccess& logs, NodeFact& node) {
  static const RE2 kStatus(R"(status (\d+))");
  const auto line = logs.remembered(node.id, [&]() -> LogCache::Text {
    const auto lines =
        LogFinder(logs.state, logs.deadline)
            .search_head({"Health check failed for node " + node.id, {"gcs_server.out"}, 20});
    return lines && !lines->found.empty() ? std::optional(lines->found.back().text) : std::nullopt;
  });
  int status = 0;
  if (line && RE2::PartialMatch(*line, kStatus, &status))
    node.probe = status == 4 ? "TIMED_OUT" : "REFUSED";
}

void read_lives(const LogAccess& logs, ActorFact& actor) {
  const auto workers =
      logs.remembered(fmt::format("{}/{}", actor.id, actor.restarts), [&]() -> LogCache::Text {
        const auto lives = LogFinder(logs.state, logs.deadline).lives_of_actor(actor.id);
        return lives ? std::optional(
                           join(*lives | std::views::transform(&LogFinder::Worker::id), " "))
                     : std::nullopt;
      });
  if (workers) actor.workers.clear();
  for (const std::string_view id : split(workers ? std::string_view(*workers) : "", ' ')) {
    if (!id.empty()) actor.workers.emplace_back(id);
  }
}

void find_lives_and_deaths(const LogAccess& logs, Snapshot& snapshot) {
  LogReads reads;
  for (auto& entry : snapshot.actors) {
    ActorFact& actor = entry.second;
    if (std::ssize(actor.workers) > actor.restarts || actor.restarts == 0 ||
        reads.size() == kLatestFew)
      continue;
    reads.emplace_back([&] { read_lives(logs, actor); });
  }
  for (auto& entry : snapshot.nodes) {
    NodeFact& node = entry.second;
    if (!died_unexpectedly(node) || (!node.probe.empty() && node.probe != "OK") ||
        reads.size() == 2 * kLatestFew)
      continue;
    reads.emplace_back([&] { read_manner_of_death(logs, node); });
  }
  run(reads);
}

// Returns the worker of the latest crash of each function and class.
std::set<std::string> workers_with_latest_crashes(const Snapshot& snapshot) {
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

bool is_cut(const TaskFact& task) {
  return task.error_type == "TASK_EXECUTION_EXCEPTION" && task.raised.type.empty();
}

// A generator's worker reports no traceback, and every Ray Data task is a generator. But the driver
// may have logged the whole error, which we find by searching for the part that Ray kept.
void restore_cut_errors(const LogAccess& logs, const JobFact& job,
                        const std::vector<TaskFact*>& tasks) {
  constexpr std::int32_t kLines = 2000;
  constexpr std::size_t kLongestTraceback = 32U << 10U;
  constexpr std::size_t kShortestSure = 200;
  std::string log;
  for (const LogRequest& request :
       {LogRequest{.job = job.name(), .tail = kLines},
        LogRequest{.node = job.node_id, .file = "ray-data/ray-data.log", .tail = kLines},
        LogRequest{.node = job.node_id, .file = "ray-data/ray-data-errors.log", .tail = kLines}})
    log += logs.tail(request, tasks.front()->end_ms).value_or("");
  for (TaskFact* task : tasks) {
    if (Clock::now() > logs.deadline) return;
    // Skip two lines: the first is Ray's own, and the second may start inside a colour code.
    const std::string_view message = task->error_message;
    const std::string_view kept =
        trim(message.substr(message.find('\n', message.find('\n') + 1) + 1));
    const std::size_t at = kept.size() < kShortestSure ? std::string::npos : log.rfind(kept);
    if (at == std::string::npos) continue;
    const std::size_t end = at + kept.size();
    const std::string_view before =
        std::string_view(log).substr(0, end).substr(end - std::min(end, kLongestTraceback));
    // Only the task's name and process tell its error from others that end alike.
    const std::string start = fmt::format("ray::{}() (pid={},", task->name, task->pid);
    const std::size_t first = before.find(start);
    if (first == std::string_view::npos) continue;
    set_error_message(*task, std::string(before.substr(first)));
    task->has_error_from_log = true;
  }
}

void add_reads_for_cut_errors(const LogAccess& logs, Snapshot& snapshot, LogReads& reads) {
  std::map<const JobFact*, std::vector<TaskFact*>> cut;
  for (TaskFact& task : snapshot.failed | std::views::reverse) {
    const JobFact* job = is_cut(task) ? snapshot.job(task.job_id) : nullptr;
    if (job != nullptr && (cut.contains(job) || cut.size() < kLatestFew)) cut[job].push_back(&task);
  }
  for (auto& entry : cut) {
    reads.emplace_back([&logs, job = entry.first, tasks = std::move(entry.second)] {
      restore_cut_errors(logs, *job, tasks);
    });
  }
}

void add_reads_of_the_head(const LogAccess& logs, Snapshot& snapshot, LogReads& reads) {
  const auto final_log_of = [&logs](const std::string& process) {
    return logs.tail({.file = process + ".out"}).value_or("") +
           logs.tail({.file = process + ".err"}).value_or("");
  };
  if (snapshot.head_never_joined)
    reads.emplace_back([=, &snapshot] { snapshot.last_words_of_raylet = final_log_of("raylet"); });
  if (snapshot.ending == ClusterEnding::GcsDied)
    reads.emplace_back([=, &snapshot] { snapshot.last_words_of_gcs = final_log_of("gcs_server"); });
}

}  // namespace

void gather_logs(StateService& state, LogCache* cache, Deadline deadline, Snapshot& snapshot) {
  find_lives_and_deaths({state, cache, sooner(deadline, time_left(deadline) / 2)}, snapshot);
  const LogAccess logs{state, cache, deadline};
  LogReads reads;
  for (const std::string& id : workers_with_latest_crashes(snapshot)) {
    reads.emplace_back([&, &worker = snapshot.dead_workers.at(id)] {
      worker.last_output = logs.tail({.worker = worker.id, .err = true});
      if (worker.last_output && last_lines(*worker.last_output, 1).empty())
        worker.last_output = logs.tail({.worker = worker.id}).value_or("");
    });
  }
  std::size_t job_logs = 0;
  for (JobFact& job : snapshot.jobs | std::views::reverse) {
    const bool may_have_failed = job.submission_id.empty() || job.status == "FAILED";
    if (!may_have_failed || ++job_logs > kLatestFew) continue;
    reads.emplace_back(
        [&] { job.log_tail = logs.tail({.job = job.name()}, job.end_ms).value_or(""); });
  }
  add_reads_for_cut_errors(logs, snapshot, reads);
  add_reads_of_the_head(logs, snapshot, reads);
  run(reads);
}

}  // namespace rayscope
