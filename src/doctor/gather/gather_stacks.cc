// A stack costs a process start, so the cheap figures choose which processes to look into.

#include "base/text.h"
#include "doctor/evidence/activity.h"
#include "doctor/evidence/library_work.h"
#include "doctor/evidence/placement.h"
#include "doctor/evidence/wait_graph.h"
#include "doctor/gather/gather.h"
#include "doctor/rules.h"
#include "model/library_metrics.h"

namespace rayscope {
namespace {

using Priority = StackRequest::Priority;

constexpr std::size_t kMaxStacks = 5000;
constexpr std::size_t kMaxPaused = 16;
// A process that has only just come to a stop is looked at in every check, until that is settled.
constexpr std::int64_t kUnsettledMs = 90'000;
constexpr std::int64_t kCloseWatchMs = 3000;
constexpr std::int64_t kLooseWatchMs = 30'000;
constexpr std::int64_t kTooOldMs = 3 * 60'000;

class StackChoice {
 public:
  StackChoice(const Snapshot& snapshot, const GatherOptions& options)
      : snapshot_(snapshot), options_(options), workers_(view_workers(snapshot)) {}

  // The most wanted come first.
  std::vector<StackRequest> choose() {
    for (const auto& [key, worker] : workers_) {
      if (is_focus(worker)) want(worker, Priority::Asked, 0, true);
    }
    want_suspects_of_deadlock();
    for (const auto& [key, worker] : workers_) want_if_it_stands_out(worker);
    for (const auto& group : peer_groups(workers_)) want_peers(group);
    want_holders();
    want_library_workers();
    std::vector<Wanted> all;
    for (const auto& [key, wanted] : wanted_) all.push_back(wanted);
    std::ranges::stable_sort(all, {}, [](const Wanted& one) {
      return std::pair(-static_cast<int>(one.request.priority), one.since_ms);
    });
    std::vector<StackRequest> requests;
    std::size_t paused = 0;
    for (const Wanted& one : all) {
      StackRequest& request = requests.emplace_back(one.request);
      request.may_pause = request.may_pause && options_.is_asked_for && ++paused <= kMaxPaused;
    }
    return requests;
  }

 private:
  struct Wanted {
    StackRequest request;
    std::int64_t since_ms;
  };

  // `one_look_helps` if a rule can use the single look that Ray's own agent gives.
  void want(const WorkerView& worker, Priority priority, std::int64_t max_age_ms,
            bool one_look_helps = false, const ProcessFact* child = nullptr) {
    const NodeFact* node = find_fact(snapshot_.nodes, worker.key.first);
    const ProcessFact* process = child != nullptr ? child : worker.process;
    const bool has_rays_agent = process == nullptr || process->threads == 0;
    if (node == nullptr || node->is_unresponsive() ||
        (has_rays_agent && !(one_look_helps && options_.is_asked_for)))
      return;
    const ProcessKey key(worker.key.first, process != nullptr ? process->pid : worker.key.second);
    const std::int64_t since_ms =
        worker.running.empty() ? snapshot_.now_ms : worker.running[0]->start_ms;
    StackRequest& request =
        wanted_
            .try_emplace(key,
                         Wanted{{key.first, key.second, process != nullptr ? process->start_ms : 0,
                                 max_age_ms, priority},
                                since_ms})
            .first->second.request;
    request.max_age_ms = std::min(request.max_age_ms, max_age_ms);
    request.priority = std::max(request.priority, priority);
    request.may_pause = request.may_pause || one_look_helps;
  }

  bool is_focus(const WorkerView& worker) const {
    const std::string& id = options_.focus_id;
    return !id.empty() && ((worker.actor != nullptr && worker.actor->id == id) ||
                           std::ranges::count(worker.running, id, &TaskFact::id) > 0 ||
                           (worker.process != nullptr && worker.process->kind == "DRIVER" &&
                            worker.process->job_id == id));
  }

  bool has_just_stopped(const WorkerView& worker) const {
    return worker.is_quiet() && (worker.process->quiet_for_ms() < kUnsettledMs ||
                                 (worker.long_call(snapshot_) != nullptr &&
                                  worker.running[0]->start_ms > snapshot_.now_ms - kUnsettledMs));
  }

  void want_suspects_of_deadlock() {
    const auto suspects = WaitGraph(snapshot_, [](const TaskFact&) { return true; }).suspects();
    const std::set<const TaskFact*> in_cycles(suspects.begin(), suspects.end());
    for (const auto& [key, worker] : workers_) {
      if (std::ranges::any_of(worker.running,
                              [&](const TaskFact* call) { return in_cycles.contains(call); }))
        want(worker, Priority::Urgent, worker.is_quiet() ? kCloseWatchMs : kLooseWatchMs, true);
    }
  }

  void want_if_it_stands_out(const WorkerView& worker) {
    // The oldest call that is held up by another, or that has not started at all.
    std::int64_t held_up_since_ms =
        worker.running.size() > 1 ? worker.running[1]->start_ms : snapshot_.now_ms;
    for (const TaskFact* call : worker.queued)
      held_up_since_ms = std::min(held_up_since_ms, call->created_ms);
    const std::int64_t held_up_ms = snapshot_.tasks_as_of_ms - held_up_since_ms;
    const TaskFact* call = worker.long_call(snapshot_);
    const bool holds_calls_up =
        held_up_ms >= kStuckAfterMs && (call != nullptr || worker.running.empty());
    const bool is_driver = worker.process != nullptr && worker.process->kind == "DRIVER";
    if (call != nullptr || holds_calls_up) {
      const bool is_urgent = has_just_stopped(worker) ||
                             (holds_calls_up && (held_up_ms < kUnsettledMs || call == nullptr ||
                                                 call->start_ms > snapshot_.now_ms - kUnsettledMs));
      want(worker, is_urgent ? Priority::Urgent : Priority::Routine,
           is_urgent ? kCloseWatchMs : kLooseWatchMs,
           worker.running.size() > 1 && held_up_ms >= kStandsStillMs);
    } else if (is_driver && worker.is_quiet()) {
      want(worker, Priority::Routine, has_just_stopped(worker) ? kCloseWatchMs : kLooseWatchMs);
    } else if (worker.process != nullptr && worker.process->kind != "DAEMON" &&
               (grows_or_runs_out(*worker.process) ||
                worker.process->sustained_cpu_percent > 100)) {
      want(worker, Priority::Routine, kLooseWatchMs);
    }
    for (const ProcessFact* child : worker.children) {
      const bool runs_python =
          child->name.starts_with("python") ||
          (worker.process != nullptr && child->name.starts_with(worker.process->name));
      if (call != nullptr && worker.is_quiet() && runs_python)
        want(worker, Priority::Routine,
             child->quiet_for_ms() < kUnsettledMs ? kCloseWatchMs : kLooseWatchMs, false, child);
    }
  }

  // Ranks may work in threads of their own, with no call to show for it.
  void want_peers(const std::vector<const WorkerView*>& group) {
    const auto has_long_call = [&](const WorkerView* worker) {
      return worker->long_call(snapshot_) != nullptr;
    };
    const auto has_overdue_call = [&](const WorkerView* worker) {
      return has_long_call(worker) &&
             worker->running[0]->start_ms < snapshot_.tasks_as_of_ms - kStandsStillMs;
    };
    const bool has_calls = std::ranges::any_of(group, has_long_call);
    const bool one_look_helps = group[0]->actor != nullptr && group.size() <= kMaxPaused &&
                                std::ranges::all_of(group, has_overdue_call);
    if (!one_look_helps && std::ranges::none_of(group, &WorkerView::is_quiet)) return;
    const bool is_unsettled = std::ranges::any_of(
        group, [&](const WorkerView* worker) { return has_just_stopped(*worker); });
    for (const WorkerView* worker : group) {
      if (worker->actor == nullptr && !has_long_call(worker)) continue;
      const bool is_close =
          is_unsettled && (has_calls || !worker->is_quiet() || has_just_stopped(*worker));
      want(*worker, has_calls && is_unsettled ? Priority::Urgent : Priority::Routine,
           is_close ? kCloseWatchMs : kLooseWatchMs, one_look_helps);
    }
  }

  // An actor with no call is called idle only once its threads have been seen.
  void want_holders() {
    const bool work_waits = std::ranges::any_of(waiters(snapshot_), [&](const Waiter& waiter) {
      return waiter.since_ms < snapshot_.tasks_as_of_ms - kStuckAfterMs / 2;
    });
    for (const auto& [key, worker] : workers_) {
      if (worker.actor != nullptr && worker.running.empty() && worker.is_quiet() &&
          (work_waits ? !worker.actor->request.resources.empty() : worker.request("GPU") > 0))
        want(worker, Priority::Routine, work_waits ? kCloseWatchMs : kLooseWatchMs);
    }
  }

  // Replicas and ranks report no calls, so their libraries' figures say which stand out.
  void want_library_workers() {
    const auto want_if_overdue = [&](const LibraryFact& thing, std::int64_t for_ms) {
      const WorkerView* worker = worker_of(workers_, thing);
      if (worker == nullptr || for_ms < kLongCallMs / 2) return;
      const bool is_unsettled = for_ms < kUnsettledMs || has_just_stopped(*worker);
      want(*worker, is_unsettled && worker->is_quiet() ? Priority::Urgent : Priority::Routine,
           is_unsettled && worker->is_quiet() ? kCloseWatchMs : kLooseWatchMs,
           for_ms >= kNoProgressMs);
    };
    const auto since = [&](const LibraryFact& thing, std::string_view column) {
      return snapshot_.now_ms - std::max(thing.integer("start_time_ms"), thing.integer(column));
    };
    for (const LibraryFact* deployment : deployments_in(snapshot_)) {
      for (const LibraryFact& replica : deployment->parts) {
        // Under steady traffic, the last answer is up to one report old.
        want_if_overdue(replica,
                        replica.state() == "STARTING" ? since(replica, "start_time_ms")
                        : silent_for_ms(snapshot_, replica) > kReportIntervalMs + kLongCallMs / 2 ||
                                !replica.has("last_answer_ms")
                            ? silent_for_ms(snapshot_, replica)
                            : 0);
      }
    }
    for (const LibraryFact& run : snapshot_.libraries.runs) {
      for (const LibraryFact& rank : run.parts) {
        const std::int64_t silent_ms = since(rank, "last_report_ms");
        want_if_overdue(rank, silent_ms > 2 * rank.integer("step_time_ms") ? silent_ms : 0);
      }
    }
    const bool data_waits = std::ranges::any_of(waiters(snapshot_), [&](const Waiter& waiter) {
      return waiter.role().kind == Role::Kind::Operator &&
             waiter.since_ms < snapshot_.tasks_as_of_ms - kStuckAfterMs;
    });
    for (const auto& [key, worker] : workers_) {
      if (data_waits && worker.actor != nullptr && worker.actor->role.trains())
        want(worker, Priority::Routine, has_just_stopped(worker) ? kCloseWatchMs : kLooseWatchMs,
             true);
    }
  }

  const Snapshot& snapshot_;
  const GatherOptions& options_;
  const WorkerViews workers_;
  std::map<ProcessKey, Wanted> wanted_;
};

}  // namespace

void gather_stacks(StateService& state, const GatherOptions& options, Deadline deadline,
                   Snapshot& snapshot) {
  std::vector<StackRequest> requests = StackChoice(snapshot, options).choose();
  std::map<std::string, std::int64_t> problems;
  if (requests.size() > kMaxStacks) {
    problems[fmt::format("only {} are taken in one check", kMaxStacks)] =
        std::ssize(requests) - static_cast<std::int64_t>(kMaxStacks);
    requests.resize(kMaxStacks);
  }
  for (ProcessStack& stack : state.stacks(requests, deadline)) {
    const ProcessKey key(stack.node_id, stack.pid);
    const auto process = snapshot.processes.find(key);
    const bool is_known = process != snapshot.processes.end();
    if (is_known && stack.problem.empty() &&
        stack.taken_ms < process->second.sampled_ms - kTooOldMs)
      stack = {stack.node_id, stack.pid, stack.taken_ms, stack.is_measured,
               "its node's budget for stacks is used up"};
    // Neither of these could have shown a hang.
    const bool is_harmless =
        stack.problem.starts_with(kProcessEnded) || stack.problem == kNotPython;
    if (!stack.problem.empty() && !is_harmless) ++problems[stack.problem];
    snapshot.stacks[key] = std::move(stack);
  }
  if (problems.empty()) return;
  const auto& [problem, count] =
      *std::ranges::max_element(problems, {}, [](const auto& entry) { return entry.second; });
  snapshot.gaps.try_emplace(Resource::Stacks,
                            fmt::format("no stack of {}: {}", count_of(count, "process"), problem));
}

}  // namespace rayscope
