#include "state/logs/log_finder.h"

#include <re2/re2.h>

#include <set>

#include "base/mutex.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "logs/glob.h"
#include "logs/log_backups.h"
#include "logs/log_search.h"
#include "model/short_id.h"
#include "state/sources/node_poll.h"

namespace rayscope {
namespace {

using Parts = std::vector<LogPart>;

constexpr std::size_t kMaxLives = 100;

// Nodes on one machine share a log folder, so they all report the same files. A file with such a
// name exists only once in the cluster, which lets us drop the duplicates.
bool is_unique_in_cluster(std::string_view file) {
  static const RE2 kUnique(R"([0-9a-f]{56}|^(job-)?driver-|^gcs_server\.)");
  return RE2::PartialMatch({file.data(), file.size()}, kUnique);
}

std::string job_log_name(const std::string& submission_id) {
  return fmt::format("job-driver-{}.log", submission_id);
}

}  // namespace

Result<std::vector<NodeInfo>> LogFinder::nodes(const std::string& typed) {
  if (!nodes_) {
    // Read first, so that a node that joins meanwhile is not taken for an unregistered one.
    TRY_ASSIGN(const auto recorded, logs_.recorded_nodes(deadline_));
    TRY_ASSIGN(const Notes notes, state_.refresh(Resource::Nodes, deadline_));
    notes_.add(notes);
    TRY_ASSIGN(const Records rows, state_.stored({&spec_of(Resource::Nodes)},
                                                 {"node_id", "node_ip", "live", "is_head_node"}));
    nodes_.emplace();
    for (const Record& row : rows)
      nodes_->push_back(
          {row.text("node_id"), row.text("node_ip"), row.flag("live"), row.flag("is_head_node")});
    // A node that fails as it starts can ship its logs without ever being seen in the GCS.
    const bool has_head = std::ranges::count(*nodes_, true, &NodeInfo::is_head) > 0;
    for (const std::string& id : recorded) {
      const bool is_head = id == kUnregisteredHead;
      if (is_head ? !has_head : std::ranges::count(*nodes_, id, &NodeInfo::id) == 0)
        nodes_->push_back({id, "never registered", false, is_head});
    }
    std::ranges::stable_sort(
        *nodes_, {}, [](const NodeInfo& node) { return std::pair(!node.alive, !node.is_head); });
  }
  if (typed.empty()) return *nodes_;
  // Nodes at one address share their logs, so the first will do.
  auto found = std::ranges::find_if(
      *nodes_, [&](const NodeInfo& node) { return node.id == typed || node.ip == typed; });
  if (found != nodes_->end()) return std::vector{*found};
  TRY_ASSIGN(const Records rows,
             state_.find(Resource::Nodes, typed, {"node_id", "node_ip", "live"}, deadline_));
  return std::vector{NodeInfo{rows.front().text("node_id"), rows.front().text("node_ip"),
                              rows.front().flag("live")}};
}

Result<NodeInfo> LogFinder::node_or_head(const std::string& typed) {
  TRY_ASSIGN(const auto found, nodes(typed));
  if (found.empty()) return Error{ErrorKind::NotFound, "the cluster has no nodes."};
  const auto head = std::ranges::find(found, true, &NodeInfo::is_head);
  return head != found.end() ? *head : found.front();
}

Result<std::vector<NodeFiles>> LogFinder::list(const std::string& node, std::string_view glob) {
  TRY(check_inside_log_folder(glob));
  TRY_ASSIGN(const auto asked, nodes(node));
  std::vector<Result<NodeFiles>> answers(asked.size());
  std::vector<Notes> notes(asked.size());
  in_parallel(asked.size(),
              [&](std::size_t i) { answers[i] = logs_.list(asked[i], glob, deadline_, notes[i]); });
  std::vector<NodeFiles> listed;
  for (std::size_t i = 0; i < asked.size(); ++i) {
    if (!answers[i] && !node.empty()) return answers[i].error();
    if (!answers[i])
      (asked[i].alive ? notes_.unreachable : notes_.warnings).push_back(answers[i].error().message);
    if (answers[i]) std::ranges::sort(listed.emplace_back(*std::move(answers[i])).names);
    notes_.add(notes[i]);
  }
  return listed;
}

Result<LogMatches> LogFinder::search(const LogRequest& where, LogSearch search) {
  TRY(search_logs(search, {}, {}, deadline_));  // checks the pattern
  if (!where.actor.empty()) {
    TRY_ASSIGN(const auto lives, lives_of_actor(where.actor));
    search.globs.clear();
    for (const Worker& life : lives) search.globs.push_back(fmt::format("worker-{}-*", life.id));
  } else if (!where.job.empty()) {
    TRY_ASSIGN(const Records job,
               state_.find(Resource::Jobs, where.job, {"job_id", "submission_id"}, deadline_));
    TRY_ASSIGN(search.globs, prestarted_workers_of(job.front().text("job_id"), where.node));
    search.globs.push_back(escape_glob(job_log_name(job.front().text("submission_id"))) + "*");
    const std::string id = job.front().text("job_id");
    if (!id.empty())
      search.globs.insert(search.globs.end(),
                          {fmt::format("worker-*-{}-*", id), fmt::format("driver-{}.err", id)});
  }
  for (const std::string& glob : search.globs) TRY(check_inside_log_folder(glob));
  TRY_ASSIGN(const auto asked, nodes(where.node));

  // Nodes add their matches as they answer, so that no more than the cap is ever kept.
  Mutex mutex;
  LogMatches all;
  std::set<std::pair<std::string, std::int64_t>> seen;
  in_parallel(asked.size(), [&](std::size_t i) {
    Notes notes;
    auto matches = logs_.search(asked[i], search, deadline_, notes);
    const MutexLock lock(mutex);
    notes_.add(notes);
    if (!matches)
      return (asked[i].alive ? notes_.unreachable : notes_.warnings)
          .push_back(matches.error().message);
    if (matches->unsearched_files > 0) {
      notes_.unreachable.push_back(fmt::format(
          "{} files of {} were not searched to their end before the timeout. Narrow the search.",
          format_count(matches->unsearched_files), describe_node(asked[i])));
    }
    all.capped = all.capped || matches->capped;
    for (LogMatch& match : matches->found) {
      if (is_unique_in_cluster(match.file) && !seen.emplace(match.file, match.offset).second)
        continue;
      if (std::ssize(all.found) == search.max_matches) {
        all.capped = true;
        break;
      }
      all.found.emplace_back(std::move(match)).node_id = asked[i].id;
    }
  });
  std::ranges::stable_sort(
      all.found, {}, [](const LogMatch& match) { return std::tie(match.file, match.node_id); });
  if (all.capped)
    notes_.warnings.push_back(fmt::format("There are more than {} matches. Narrow the search.",
                                          format_count(search.max_matches)));
  return all;
}

// A worker that was started before it had a job has the job's id only in its log's text, not in the
// file's name.
Result<std::vector<std::string>> LogFinder::prestarted_workers_of(const std::string& job_id,
                                                                  const std::string& node) {
  TRY_ASSIGN(const LogMatches marks, search({.node = node}, {fmt::format("^:job_id:{}$", job_id),
                                                             {"worker-*-ffffffff-*.out*"},
                                                             kMaxLogMatches}));
  std::vector<std::string> globs;
  for (const LogMatch& mark : marks.found)
    globs.push_back(mark.file.substr(0, mark.file.find('.')) + ".*");
  return globs;
}

Result<Parts> LogFinder::locate(const LogRequest& request) {
  TRY_ASSIGN(Parts parts, find_parts(request));
  for (LogPart& part : parts) {
    part.range.lines = request.tail;
    if (request.since_ms != 0)
      TRY(logs_.skip_until(part, request.since_ms, request.follow, deadline_, notes_));
    part.range.follow =
        request.follow && &part == &parts.back() && !part.range.end && !part.recorded;
    if (request.with_backups) {
      TRY(logs_.include_backups(part, deadline_, notes_));
    } else if (part.backups > 0) {
      notes_.warnings.push_back(
          fmt::format("The log was rotated. Its earlier lines are in {} and on.",
                      generation_name(part.range.file, 1)));
    }
    TRY(logs_.note_gaps(part, deadline_, notes_));
  }
  return parts;
}

Result<Parts> LogFinder::find_parts(const LogRequest& request) {
  if (!request.name.empty()) return of_library_thing(request);
  if (!request.task.empty()) return of_task(request);
  if (!request.job.empty()) return of_job(request);
  std::vector<Worker> workers;
  if (!request.actor.empty()) {
    TRY_ASSIGN(workers, lives_of_actor(request.actor));
    if (workers.empty())
      notes_.warnings.emplace_back("The actor has not had a worker, so it has no log.");
    if (workers.size() > 1)
      notes_.warnings.push_back(fmt::format(
          "The actor has had {} lives. Their logs follow each other, oldest first.{}",
          workers.size(), request.tail >= 0 ? " The number of lines applies to each." : ""));
    return of_workers(workers, request.err);
  }
  if (request.pid) {
    TRY_ASSIGN(workers, workers_with_pid(request));
    return of_workers(workers, request.err);
  }
  if (!request.worker.empty()) {
    TRY_ASSIGN(const Records worker,
               state_.find(Resource::Workers, request.worker, {"node_id", "worker_id"}, deadline_));
    return of_workers({{worker.front().text("node_id"), worker.front().text("worker_id")}},
                      request.err);
  }
  if (request.file.empty()) return invalid("name a log: by actor, task, job, worker, pid or file.");
  TRY_ASSIGN(const NodeInfo node, node_or_head(request.node));
  TRY_ASSIGN(Parts parts, files(node, escape_glob(request.file)));
  if (parts.empty())
    return fail(ErrorKind::NotFound, "{} has no log {}. `rayscope logs` lists them.",
                describe_node(node), quote(request.file));
  return parts;
}

Result<Parts> LogFinder::files(const NodeInfo& node, const std::string& glob) {
  TRY_ASSIGN(const NodeFiles found, logs_.list(node, glob + "*", deadline_, notes_));
  const auto without_folder = [](std::string_view name) {
    return name.substr(name.rfind('/') + 1);
  };
  Parts parts;
  for (const std::string& name : found.names) {
    if (!name.ends_with('/') && glob_matches(without_folder(glob), without_folder(name)))
      parts.push_back({node, {name}, found.recorded});
  }
  for (const std::string& name : found.names) {
    const LogGeneration generation = generation_of(name);
    for (LogPart& part : parts) {
      if (part.range.file == generation.log) part.backups = std::max(part.backups, generation.age);
    }
  }
  return parts;
}

Result<Parts> LogFinder::of_workers(const std::vector<Worker>& workers, bool err) {
  Parts parts;
  std::optional<Error> failure;
  std::map<std::string, Error> failed_nodes;
  for (const Worker& worker : workers) {
    if (failed_nodes.contains(worker.node_id)) continue;
    const auto node = node_or_head(worker.node_id);
    auto found = node ? files(*node, fmt::format("worker-{}-*.{}", worker.id, err ? "err" : "out"))
                      : node.error();
    if (!found) failure = failed_nodes[worker.node_id] = found.error();
    if (found && found->empty())
      failure = fail(ErrorKind::NotFound, "worker {} has no log file on {}.", worker.id,
                     describe_node(*node));
    for (LogPart& part : found ? *std::move(found) : Parts())
      parts.emplace_back(std::move(part)).worker_id = worker.id;
  }
  if (failure && parts.empty()) return *failure;
  if (failure) notes_.unreachable.push_back(failure->message);
  return parts;
}

Result<std::vector<LogFinder::Worker>> LogFinder::workers_with_pid(const LogRequest& request) {
  TRY_ASSIGN(const auto listed, list(request.node, fmt::format("worker-*-{}.out", *request.pid)));
  std::vector<Worker> workers;
  for (const NodeFiles& on_node : listed) {
    for (const std::string& name : on_node.names) {
      const std::string id(split(name, '-')[1]);
      if (std::ranges::count(workers, id, &Worker::id) == 0)
        workers.push_back({on_node.node.id, id});
    }
  }
  if (workers.empty())
    return fail(notes_.partial() ? ErrorKind::Unavailable : ErrorKind::NotFound,
                "no worker with pid {} has a log. {}", *request.pid, join(notes_.unreachable, " "));
  if (workers.front().node_id != workers.back().node_id) {
    return invalid("pid {} is on several nodes, such as {} and {}. Name the node too.",
                   *request.pid, workers.front().node_id, workers.back().node_id);
  }
  return workers;
}

Result<std::vector<LogFinder::Worker>> LogFinder::lives_of_actor(const std::string& typed) {
  TRY_ASSIGN(const Records rows, state_.find(Resource::Actors, typed,
                                             {"actor_id", "state", "node_id", "worker_id",
                                              "previous_workers", "num_restarts"},
                                             deadline_));
  const Record& actor = rows.front();
  std::vector<Worker> found;
  const Json previous = actor.json("previous_workers");
  for (const Json& life : elements(previous))
    found.push_back({std::string(text_of(member(life, "node_id"))),
                     std::string(text_of(member(life, "worker_id")))});
  if (std::ssize(found) < actor.integer("num_restarts")) {
    if (const auto logged = lives_in_gcs_log(actor.text("actor_id")))
      found.insert(found.begin(), logged->begin(), logged->end());
  }
  found.push_back(current_life(actor));

  std::vector<Worker> lives;
  for (const Worker& life : found) {
    const bool is_real =
        life.id.find_first_not_of('f') != std::string::npos && !life.node_id.empty();
    if (is_real && std::ranges::count(lives, life.id, &Worker::id) == 0) lives.push_back(life);
  }
  if (lives.size() > kMaxLives) lives.erase(lives.begin(), lives.end() - kMaxLives);
  if (std::ssize(lives) < actor.integer("num_restarts")) {
    notes_.warnings.push_back(
        fmt::format("The actor has restarted {} times, and only {} of its lives are included.",
                    actor.integer("num_restarts"), lives.size()));
  }
  return lives;
}

// Ray sets an actor's worker id before the constructor runs, but its node id only afterwards.
LogFinder::Worker LogFinder::current_life(const Record& actor) {
  Worker life{actor.text("node_id"), actor.text("worker_id")};
  if (actor.text("state") == "ALIVE" || life.id.find_first_not_of('f') == std::string::npos)
    return life;
  if (const auto worker = state_.find(Resource::Workers, life.id, {"node_id"}, deadline_))
    life.node_id = worker->front().text("node_id");
  return life;
}

// Older versions of Ray name an actor's earlier workers only in the GCS's log.
Result<std::vector<LogFinder::Worker>> LogFinder::lives_in_gcs_log(const std::string& actor_id) {
  static const RE2 kWorker(R"(worker(?:_id)?[ =":]+([0-9a-f]{56}))");
  static const RE2 kNode(R"(node(?:_id)?[ =":]+([0-9a-f]{56}))");
  TRY_ASSIGN(const LogMatches lines,
             search_head({"Actor is failed.*" + actor_id, {"gcs_server.out*"}, kMaxLogMatches}));
  std::vector<Worker> lives;
  for (const LogMatch& line : lines.found) {
    Worker life;
    if (RE2::PartialMatch(line.text, kWorker, &life.id) &&
        RE2::PartialMatch(line.text, kNode, &life.node_id))
      lives.push_back(life);
  }
  return lives;
}

Result<Parts> LogFinder::of_task(const LogRequest& request) {
  TRY_ASSIGN(const Records attempts, state_.find(Resource::Tasks, request.task,
                                                 {"attempt_number", "node_id", "worker_id",
                                                  "actor_id", "type", "task_log_info"},
                                                 deadline_));
  const auto task = std::ranges::find(
      attempts, request.attempt.value_or(attempts.back().integer("attempt_number")),
      [](const Record& one) { return one.integer("attempt_number"); });
  if (task == attempts.end())
    return fail(ErrorKind::NotFound, "the task has no attempt {}. Its latest is {}.",
                *request.attempt, attempts.back().integer("attempt_number"));
  if (!request.attempt && attempts.size() > 1) {
    notes_.warnings.push_back(
        fmt::format("This is attempt {}, the latest. Each attempt, from 0 on, has its own log.",
                    task->integer("attempt_number")));
  }
  std::vector<Worker> workers;
  if (task->has("worker_id")) {
    workers.push_back({task->text("node_id"), task->text("worker_id")});
  } else if (task->text("type") == "ACTOR_CREATION_TASK") {
    TRY_ASSIGN(workers, lives_of_actor(task->text("actor_id")));
    workers.resize(std::min<std::size_t>(workers.size(), 1));
  }
  if (workers.empty()) {
    notes_.warnings.emplace_back("The task has not started, so it has no output.");
    return Parts();
  }
  TRY_ASSIGN(Parts parts, of_workers(workers, request.err));
  TRY_ASSIGN(const bool was_rotated, logs_.was_rotated(parts.back(), deadline_));
  if (was_rotated) {
    notes_.warnings.emplace_back(
        "This is its worker's whole log: that was rotated, and Ray does not note which file has "
        "the task's part.");
    return parts;
  }
  const Json info = task->json("task_log_info");
  LogRange& range = parts.back().range;
  range.start = integer_of(member(info, request.err ? "stderr_start" : "stdout_start"));
  if (range.start) range.end = integer_of(member(info, request.err ? "stderr_end" : "stdout_end"));
  if (!range.start) {
    notes_.warnings.emplace_back(task->has("actor_id")
                                     ? "This is the actor's whole log: Ray notes each call's part "
                                       "only with RAY_ENABLE_RECORD_ACTOR_TASK_LOGGING=1."
                                     : "This is its worker's whole log, as rayscope has no "
                                       "report of which part is the task's.");
  }
  return parts;
}

Result<Parts> LogFinder::of_job(const LogRequest& request) {
  TRY_ASSIGN(const Records rows,
             state_.find(Resource::Jobs, request.job, {"job_id", "submission_id", "driver_node_id"},
                         deadline_));
  const Record& job = rows.front();
  const bool is_submitted = job.has("submission_id");
  std::string node_id = job.text("driver_node_id");
  if (!is_submitted) {
    if (const auto driver = state_.find(Resource::Workers, driver_worker_id(job.text("job_id")),
                                        {"node_id"}, deadline_))
      node_id = driver->front().text("node_id");
  }
  TRY_ASSIGN(const NodeInfo node, node_or_head(node_id));
  TRY_ASSIGN(
      Parts parts,
      files(node, escape_glob(is_submitted ? job_log_name(job.text("submission_id"))
                                           : fmt::format("driver-{}.err", job.text("job_id")))));
  if (parts.empty()) {
    const std::string search =
        request.suggests_commands
            ? fmt::format("`rayscope logs grep . --job {}`", job.text("job_id"))
            : "A search of its logs";
    notes_.warnings.push_back(
        is_submitted ? "The job has written no log yet."
                     : fmt::format("The driver was started directly, so its output went to its own "
                                   "terminal. {} shows its workers'.",
                                   search));
  }
  return parts;
}

Result<LogMatches> LogFinder::search_head(const LogSearch& search) {
  TRY_ASSIGN(const NodeInfo head, node_or_head(""));
  return logs_.search(head, search, deadline_, notes_);
}

}  // namespace rayscope
