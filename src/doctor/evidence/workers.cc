#include "doctor/evidence/workers.h"

#include "base/text.h"
#include "model/short_id.h"
#include "model/stack_reading.h"

namespace rayscope {
namespace {

constexpr std::size_t kStacksPerFinding = 6;

bool has_reached_its_actor(const TaskFact& call) {
  return call.type == "ACTOR_TASK" && call.state != "PENDING_ARGS_AVAIL" &&
         call.state != "PENDING_ACTOR_TASK_ARGS_FETCH";
}

}  // namespace

std::string WorkerView::job_id() const {
  if (actor != nullptr) return actor->job_id;
  return !running.empty() ? running[0]->job_id : (process != nullptr ? process->job_id : "");
}

std::string WorkerView::label() const {
  if (actor != nullptr) return actor->label();
  if (process != nullptr && process->kind != "WORKER") return process->name;
  return running.empty() ? "worker" : running[0]->name;
}

std::string WorkerView::lasting_identity() const {
  const bool runs_tasks = actor == nullptr && (process == nullptr || process->kind == "WORKER");
  return job_id() + (runs_tasks ? "" : label());
}

double WorkerView::request(const std::string& resource) const {
  if (actor == nullptr && running.empty()) return 0;
  const Amounts& amounts = (actor != nullptr ? actor->request : running[0]->request).resources;
  return amounts.contains(resource) ? amounts.at(resource) : 0;
}

std::int64_t WorkerView::queued_calls() const {
  std::int64_t count = 0;
  for (const TaskFact* call : queued) count += call->count;
  return count;
}

bool WorkerView::is_quiet() const {
  const auto is = [](const ProcessFact* one) { return one != nullptr && one->quiet_since_ms != 0; };
  return is(process) && std::ranges::all_of(children, is);
}

bool WorkerView::does_work() const {
  return std::ranges::count(children, 0, &ProcessFact::quiet_since_ms) > 0 ||
         (stack != nullptr && std::ranges::any_of(stack->threads, [](const ThreadStack& one) {
            return one.is_working && place_of(one) != nullptr;
          }));
}

std::vector<const ProcessFact*> WorkerView::with_children() const {
  std::vector<const ProcessFact*> all = children;
  if (process != nullptr) all.insert(all.begin(), process);
  return all;
}

std::int64_t WorkerView::total(std::int64_t ProcessFact::* figure) const {
  std::int64_t sum = 0;
  for (const ProcessFact* one : with_children()) sum += one->*figure;
  return sum;
}

const TaskFact* WorkerView::long_call(const Snapshot& snapshot) const {
  return !running.empty() && running[0]->start_ms <= snapshot.tasks_as_of_ms - kLongCallMs
             ? running[0]
             : nullptr;
}

const ThreadStack* WorkerView::thread() const {
  return stack != nullptr ? work_thread(*stack, running.empty() ? "" : running[0]->function)
                          : nullptr;
}

const TaskFact* WorkerView::call_on(const ThreadStack& thread) const {
  for (const TaskFact* call : running) {
    if (has_frame_of(thread, call->function)) return call;
  }
  // A decorator or a generator may hide the function's name.
  return running.size() == 1 && runs_a_call(thread) ? running[0] : nullptr;
}

std::int64_t WorkerView::same_for_ms(const ThreadStack& thread) const {
  const TaskFact* call = call_on(thread);
  // With no call known, it may be in one short call after another.
  if (call == nullptr && runs_a_call(thread))
    return running.empty() ? 0 : parked_for_ms(*stack, thread);
  return stack->taken_ms - std::max(thread.same_since_ms, call != nullptr ? call->start_ms : 0);
}

std::int64_t WorkerView::still_for_ms(const ThreadStack& thread) const {
  if (thread.quiet_since_ms == 0) return 0;
  // These waits have no timeout, so a thread that woke from one got what it waited for.
  constexpr std::array kEndOnlyInProgress = {ThreadWait::Lock, ThreadWait::FileLock,
                                             ThreadWait::Socket, ThreadWait::Pipe,
                                             ThreadWait::Child};
  if (std::ranges::count(kEndOnlyInProgress, thread.wait) > 0)
    return std::min(same_for_ms(thread), parked_for_ms(*stack, thread));
  return std::min(same_for_ms(thread), stack->taken_ms - thread.quiet_since_ms);
}

std::int64_t parked_for_ms(const ProcessStack& stack, const ThreadStack& thread) {
  return thread.parked_since_ms != 0 ? stack.taken_ms - thread.parked_since_ms : 0;
}

WorkerViews view_workers(const Snapshot& snapshot) {
  WorkerViews workers;
  std::map<std::string_view, WorkerView*> by_actor;
  for (const auto& [key, process] : snapshot.processes) {
    if (process.kind == "CHILD") {
      workers[{process.node_id, process.root_pid}].children.push_back(&process);
      continue;
    }
    workers[key].process = &process;
    if (!process.actor_id.empty()) by_actor[process.actor_id] = &workers[key];
  }
  for (const auto& [id, actor] : snapshot.actors) {
    if (actor.state == "ALIVE") by_actor[id] = &workers[{actor.node_id, actor.pid}];
    if (actor.state != "DEAD" && by_actor.contains(id)) by_actor[id]->actor = &actor;
  }
  for (const TaskFact& task : snapshot.running) {
    if (const auto found = by_actor.find(task.actor_id); found != by_actor.end()) {
      found->second->running.push_back(&task);
    } else if (task.pid != 0 && !task.node_id.empty()) {
      workers[{task.node_id, task.pid}].running.push_back(&task);
    }
  }
  for (const TaskFact& task : snapshot.waiting) {
    if (const auto found = by_actor.find(task.actor_id);
        found != by_actor.end() && has_reached_its_actor(task))
      found->second->queued.push_back(&task);
  }
  std::erase_if(workers, [&](const auto& entry) {
    const NodeFact* node = find_fact(snapshot.nodes, entry.first.first);
    return node != nullptr && !node->alive;
  });
  for (auto& [key, worker] : workers) {
    worker.key = key;
    std::ranges::stable_sort(worker.running, {}, &TaskFact::start_ms);
    if (const auto stack = snapshot.stacks.find(key);
        stack != snapshot.stacks.end() && stack->second.problem.empty())
      worker.stack = &stack->second;
  }
  return workers;
}

const WorkerViews& workers_in(const Snapshot& snapshot) {
  if (!snapshot.workers) snapshot.workers = std::make_shared<WorkerViews>(view_workers(snapshot));
  return *snapshot.workers;
}

const WorkerView* worker_of(const WorkerViews& workers, const ActorFact& actor) {
  if (const auto found = workers.find({actor.node_id, actor.pid});
      found != workers.end() && found->second.actor != nullptr &&
      found->second.actor->id == actor.id)
    return &found->second;
  return nullptr;
}

const WorkerView* worker_of(const WorkerViews& workers, const TaskFact& task) {
  for (const auto& [key, worker] : workers) {
    if (std::ranges::count(worker.running, task.id, &TaskFact::id) > 0) return &worker;
  }
  return nullptr;
}

std::vector<std::vector<const WorkerView*>> peer_groups(const WorkerViews& workers) {
  std::map<std::tuple<std::string, bool, std::string>,
           std::map<std::string, std::vector<const WorkerView*>>>
      alike;
  for (const auto& [key, worker] : workers) {
    if (worker.actor == nullptr && worker.running.empty()) continue;
    const std::string& group_id =
        worker.actor != nullptr ? worker.actor->group_id : worker.running[0]->group_id;
    alike[{worker.job_id(), worker.actor != nullptr, worker.label()}][group_id].push_back(&worker);
  }
  std::vector<std::vector<const WorkerView*>> groups;
  for (auto& [code, by_placement] : alike) {
    // Ranks may each have a placement group of their own.
    std::vector<const WorkerView*> loose;
    for (auto& [group_id, members] : by_placement) {
      if (group_id.empty() || members.size() == 1) {
        loose.insert(loose.end(), members.begin(), members.end());
      } else {
        groups.push_back(std::move(members));
      }
    }
    if (loose.size() > 1) groups.push_back(std::move(loose));
  }
  return groups;
}

std::string mention(const WorkerView& worker) {
  if (worker.actor != nullptr) return mention(*worker.actor);
  if (!worker.running.empty()) return mention(*worker.running[0]);
  const ProcessFact* process = worker.process;
  if (process != nullptr && process->kind == "DRIVER")
    return fmt::format("the driver of job {} (pid {})", process->job_id, process->pid);
  const bool is_daemon = process != nullptr && process->kind == "DAEMON";
  return fmt::format("the {} with pid {}", is_daemon ? process->name : "worker", worker.key.second);
}

std::string mention(const WorkerView& worker, const ProcessFact& process) {
  if (process.kind != "CHILD") return mention(worker);
  return fmt::format("the child process {} ({}) of {}", process.pid, process.name, mention(worker));
}

void add_worker(Finding& finding, const WorkerView& worker) {
  if (worker.actor != nullptr) finding.add(*worker.actor);
  if (!worker.running.empty()) finding.add(*worker.running[0]);
  if (worker.process == nullptr || worker.actor != nullptr) return;
  if (worker.process->kind == "DRIVER" && !worker.process->job_id.empty())
    finding.add(Subject{"job", worker.process->job_id, worker.process->name});
  finding.add(Subject{"process", worker.process->id, std::to_string(worker.process->pid)},
              worker.process->job_id);
}

void add_stack(Finding& finding, std::string_view owner, const ThreadStack& thread) {
  if (finding.stacks.size() == kStacksPerFinding) return;
  const std::string name = thread.name.empty() ? std::to_string(thread.id) : quote(thread.name);
  finding.stacks.push_back({fmt::format("{}, thread {}", owner, name), frames_for_report(thread)});
}

std::string stack_command(const WorkerView& worker) {
  if (worker.actor != nullptr)
    return "rayscope stack " + short_id(Resource::Actors, worker.actor->id);
  return fmt::format("rayscope stack --pid {} --node {}", worker.key.second,
                     short_id(Resource::Nodes, worker.key.first));
}

}  // namespace rayscope
