// Reads the processes, and for the few that stand out, what the task table says about them.

#include <ranges>

#include "base/text.h"
#include "doctor/evidence/activity.h"
#include "doctor/gather/gather.h"

namespace rayscope {
namespace {

constexpr std::size_t kMaxProcesses = 200'000;
constexpr std::size_t kDeadWorkersRead = 100;
// Each of these reads may go through all the tasks of one actor or worker.
constexpr std::size_t kWorkersExamined = 10;
constexpr std::size_t kActorsExamined = 200;
constexpr std::int64_t kLeastBacklog = 30;
constexpr std::size_t kLatestTasks = 30;
constexpr std::size_t kNamesKept = 3;
constexpr std::int64_t kReportLagMs = 2000;
constexpr std::int64_t kTimeToReportMs = 15'000;
constexpr std::int64_t kTimeToSeeGrowthMs = 60'000;

const std::vector<std::string_view> kProcessFactColumns = {"process_id",
                                                           "node_id",
                                                           "pid",
                                                           "root_pid",
                                                           "kind",
                                                           "name",
                                                           "worker_id",
                                                           "actor_id",
                                                           "job_id",
                                                           "run_state",
                                                           "start_time_ms",
                                                           "end_time_ms",
                                                           "sampled_ms",
                                                           "quiet_since_ms",
                                                           "gpu_quiet_since_ms",
                                                           "cpu_percent",
                                                           "sustained_cpu_percent",
                                                           "memory",
                                                           "shared_memory",
                                                           "read_rate",
                                                           "threads",
                                                           "thread_limit",
                                                           "threads_left",
                                                           "open_files",
                                                           "open_files_limit",
                                                           "open_file_kinds",
                                                           "gpu_percent",
                                                           "gpu_memory",
                                                           "growth"};

Rise rise_in(const Json& json) {
  return {integer_of(member(json, "since_ms")).value_or(0),
          number_of(member(json, "from")).value_or(0),
          number_of(member(json, "per_second")).value_or(0)};
}

ProcessFact process_fact(const Record& row) {
  const Json growth = row.json("growth");
  ProcessFact process{.id = row.text("process_id"),
                      .node_id = row.text("node_id"),
                      .pid = row.integer("pid"),
                      .root_pid = row.integer("root_pid"),
                      .kind = row.text("kind"),
                      .name = row.text("name"),
                      .worker_id = row.text("worker_id"),
                      .actor_id = row.text("actor_id"),
                      .job_id = row.text("job_id"),
                      .is_stopped = to_upper(row.text("run_state")) == "T",
                      .start_ms = row.integer("start_time_ms"),
                      .end_ms = row.integer("end_time_ms"),
                      .sampled_ms = row.integer("sampled_ms"),
                      .quiet_since_ms = row.integer("quiet_since_ms"),
                      .gpu_quiet_since_ms = row.integer("gpu_quiet_since_ms"),
                      .cpu_percent = integer_in(row.value("cpu_percent")),
                      .sustained_cpu_percent = row.integer("sustained_cpu_percent"),
                      .memory = row.integer("memory"),
                      .memory_includes_objects = !row.has("shared_memory"),
                      .read_rate = row.integer("read_rate"),
                      .threads = row.integer("threads"),
                      .thread_limit = row.integer("thread_limit"),
                      .threads_left = row.integer("threads_left"),
                      .open_files = row.integer("open_files"),
                      .open_files_limit = row.integer("open_files_limit"),
                      .gpu_percent = integer_in(row.value("gpu_percent")),
                      .gpu_memory = row.integer("gpu_memory"),
                      .memory_rise = rise_in(member(growth, "memory")),
                      .thread_rise = rise_in(member(growth, "threads")),
                      .open_file_rise = rise_in(member(growth, "open_files"))};
  const Json kinds = row.has("open_file_kinds") ? row.json("open_file_kinds") : Json();
  for (const auto& kind : members(kinds))
    process.open_file_kinds[kind.key()] = integer_of(kind.value()).value_or(0);
  return process;
}

void read_processes_of_dead_workers(StateView& view, Snapshot& snapshot) {
  std::vector<const WorkerFact*> dead;
  for (const auto& [id, worker] : snapshot.dead_workers) dead.push_back(&worker);
  std::ranges::sort(dead, std::greater(), &WorkerFact::end_ms);
  Selection ended = with_liveness(Resource::Processes, false);
  Filter& of_workers = ended.filters.emplace_back(&ended.spec->column("worker_id"));
  for (const WorkerFact* worker : dead | std::views::take(kDeadWorkersRead))
    of_workers.values.emplace_back(worker->id);
  if (dead.empty()) return;
  for (const Record& row : view.newest(ended, kProcessFactColumns, 20 * kDeadWorkersRead))
    snapshot.ended_processes.push_back(process_fact(row));
}

void note_unwatched_nodes(Snapshot& snapshot) {
  std::set<std::string> watched;
  std::set<std::string> with_threads;
  for (const auto& [key, process] : snapshot.processes) {
    watched.insert(key.first);
    if (process.threads > 0) with_threads.insert(key.first);
    const NodeFact* node = find_fact(snapshot.nodes, key.first);
    if (process.name == "rayscope agent" && node != nullptr &&
        process.start_ms > node->start_ms + kTimeToReportMs &&
        process.sampled_ms - process.start_ms < kTimeToSeeGrowthMs)
      snapshot.gaps.try_emplace(
          Resource::Processes,
          fmt::format("the agent of {} has only just restarted", mention(*node)));
  }
  const auto unwatched = std::ranges::count_if(snapshot.nodes, [&](const auto& node) {
    return node.second.alive && !watched.contains(node.first) &&
           node.second.start_ms < snapshot.now_ms - kTimeToReportMs;
  });
  if (unwatched > 0)
    snapshot.add_lasting_gap(
        Resource::Processes,
        fmt::format("no figures for the processes of {} of the nodes", unwatched));
  if (watched.size() > with_threads.size())
    snapshot.add_lasting_gap(
        Resource::Processes,
        fmt::format("{} of the nodes ran Ray's own agent, which reports no threads, limits or I/O",
                    watched.size() - with_threads.size()));
}

Selection calls_of(const ActorFact& actor) {
  return Selection{&spec_of(Resource::Tasks)}.where("actor_id", Operator::Equal, actor.id);
}

CallFlow read_call_flow(StateView& view, const ActorFact& actor, std::int64_t now_ms) {
  CallFlow flow;
  const std::int64_t from_ms =
      now_ms - static_cast<std::int64_t>(CallFlow::kPeriods) * CallFlow::kPeriodMs;
  const auto count = [&](std::string_view time, auto& counts, bool notes_senders) {
    view.scan(calls_of(actor)
                  .where(time, Operator::GreaterOrEqual, from_ms)
                  .where(time, Operator::Less, now_ms),
              {time, "parent_task_id", "name"}, [&](const Record& call) {
                ++counts.at((call.integer(time) - from_ms) / CallFlow::kPeriodMs);
                if (notes_senders) ++flow.senders[call.text("parent_task_id")];
                if (notes_senders) ++flow.methods[call.text("name")];
                return true;
              });
  };
  count("creation_time_ms", flow.sent, true);
  if (std::ranges::count(flow.sent, 0) == 0) count("end_time_ms", flow.ended, false);
  return flow;
}

std::vector<std::string> read_last_ran(StateView& view, const WorkerView& worker) {
  const Selection tasks =
      worker.actor != nullptr
          ? calls_of(*worker.actor)
          : Selection{&spec_of(Resource::Tasks)}
                .where("worker_id", Operator::Equal, worker.process->worker_id)
                .where("end_time_ms", Operator::Greater, worker.process->start_ms);
  std::vector<std::string> names;
  for (const Record& task : view.newest(tasks, {"name"}, kLatestTasks)) {
    if (names.size() < kNamesKept && std::ranges::count(names, task.text("name")) == 0)
      names.push_back(task.text("name"));
  }
  return names;
}

}  // namespace

void gather_processes(StateView& view, Snapshot& snapshot) {
  const Selection live = with_liveness(Resource::Processes, true);
  for (const Record& row : view.oldest(live, kProcessFactColumns, kMaxProcesses))
    snapshot.processes[{row.text("node_id"), row.integer("pid")}] = process_fact(row);
  if (snapshot.processes.size() == kMaxProcesses)
    snapshot.gaps.try_emplace(Resource::Processes,
                              fmt::format("only {} processes were examined", kMaxProcesses));
  read_processes_of_dead_workers(view, snapshot);
  note_unwatched_nodes(snapshot);
}

void gather_calls_of_workers(StateView& view, const GatherOptions& options, Snapshot& snapshot) {
  const WorkerViews workers = view_workers(snapshot);
  std::vector<const WorkerView*> backlogged;
  std::vector<const WorkerView*> grown;
  std::size_t examined = 0;
  const auto calls_at = [](const WorkerView* worker) {
    return worker->queued_calls() + std::ssize(worker->running);
  };
  for (const auto& [key, worker] : workers) {
    if (worker.process != nullptr && !worker.process->worker_id.empty() &&
        worker.process->kind == "WORKER" &&
        (has_idle_heap(worker) || grows_or_runs_out(*worker.process)))
      grown.push_back(&worker);
    if (worker.actor == nullptr) continue;
    if (calls_at(&worker) >= kLeastBacklog) backlogged.push_back(&worker);
    if (worker.actor->id != options.focus_id &&
        (calls_at(&worker) == 0 || !may_starve_its_calls(worker)))
      continue;
    // An actor that was not examined must not be taken for one that answers nothing.
    snapshot.actors.at(worker.actor->id).has_answered_lately =
        ++examined > kActorsExamined ||
        view.count(
            calls_of(*worker.actor)
                .where("end_time_ms", Operator::Greater, snapshot.tasks_as_of_ms - kStandsStillMs)
                .where("last_state", Operator::Equal, "FINISHED")) > 0;
  }
  std::ranges::sort(backlogged, std::greater(), calls_at);
  for (const WorkerView* worker : backlogged | std::views::take(kWorkersExamined))
    snapshot.call_flows[worker->actor->id] =
        read_call_flow(view, *worker->actor, snapshot.tasks_as_of_ms - kReportLagMs);
  std::ranges::sort(grown, std::greater(),
                    [](const WorkerView* worker) { return worker->process->memory; });
  for (const WorkerView* worker : grown | std::views::take(kWorkersExamined))
    snapshot.processes.at(worker->key).last_ran = read_last_ran(view, *worker);
}

}  // namespace rayscope
