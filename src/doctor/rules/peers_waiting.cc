// Workers that run the same code should be at the same spot. If most of them wait at one and
// another stands still elsewhere, they are waiting for that one, whatever library they meet
// through.

#include <ranges>

#include "base/text.h"
#include "doctor/evidence/activity.h"
#include "doctor/evidence/library_work.h"
#include "doctor/rules.h"
#include "model/stack_reading.h"

namespace rayscope {
namespace {

// With no sign that they meet, they may be a pool in which one has slow input to wait for.
constexpr std::int64_t kPatienceWithPoolMs = 30'000;
constexpr std::size_t kPeersNamed = 5;

struct Peer {
  enum class State : std::uint8_t { Unsettled, Working, Spinning, Still, Idle };

  const WorkerView* worker;
  const ThreadStack* thread;
  State state = State::Unsettled;
  std::int64_t for_ms = 0;

  bool is_parked() const {
    return thread != nullptr && parked_for_ms(*worker->stack, *thread) >= kStandsStillMs;
  }
  std::string doing() const {
    return thread != nullptr ? describe_thread(*thread, worker->stack->taken_ms)
                             : (worker->actor != nullptr && worker->actor->role.trains()
                                    ? "past the end of its training function"
                                    : "not in any call");
  }
};

using PeerList = std::vector<const Peer*>;

Peer assess_peer(const Snapshot& snapshot, const WorkerView& worker) {
  Peer peer{&worker, worker.thread()};
  if (worker.stack == nullptr) return peer;
  if (peer.thread == nullptr) {
    const bool is_idle = worker.running.empty() &&
                         activity_between_calls(&worker) == Activity::Idle &&
                         worker.process->quiet_for_ms() >= kStandsStillMs;
    peer.state = is_idle ? Peer::State::Idle : Peer::State::Working;
  } else if (!worker.stack->is_measured) {
    peer.for_ms =
        worker.running.empty() ? 0 : snapshot.tasks_as_of_ms - worker.running[0]->start_ms;
    peer.state = peer.thread->is_active ? Peer::State::Working : Peer::State::Still;
  } else if (peer.thread->is_working || worker.does_work() || !worker.is_quiet()) {
    peer.for_ms = worker.same_for_ms(*peer.thread);
    peer.state = peer.for_ms >= kStandsStillMs ? Peer::State::Spinning : Peer::State::Working;
  } else if (peer.for_ms = worker.still_for_ms(*peer.thread); peer.for_ms >= kStandsStillMs) {
    peer.state = Peer::State::Still;
  }
  return peer;
}

bool takes_from_a_queue(const ThreadStack& thread) {
  return std::ranges::any_of(thread.frames, [](const StackFrame& frame) {
    return frame.origin != FrameOrigin::User &&
           (frame.file.ends_with("queue.py") || frame.file.ends_with("queues.py") ||
            frame.function.ends_with("accept") || frame.function.ends_with("serve_forever"));
  });
}

class PeerGroup {
 public:
  PeerGroup(const Snapshot& snapshot, const std::vector<const WorkerView*>& workers,
            const std::multimap<std::string_view, const TaskFact*>& live_children)
      : snapshot_(snapshot), live_children_(live_children) {
    for (const WorkerView* worker : workers) peers_.push_back(assess_peer(snapshot, *worker));
    split_into_waiters_and_others();
  }

  std::optional<Finding> judge() const {
    if (waiters_.empty()) return std::nullopt;
    const std::vector<const ActorFact*> absent = absent_actors();
    const bool is_unsettled = std::ranges::count(others_, Peer::State::Unsettled, &Peer::state) > 0;
    if ((others_.empty() && absent.empty()) || is_unsettled || !seem_to_meet()) return std::nullopt;
    const auto moving =
        std::ranges::find_if(others_, [&](const Peer* peer) { return !is_stuck(*peer); });
    // One look cannot tell a rank that hangs from one that is writing a checkpoint.
    const bool is_hang = moving == others_.end() && waiters_[0]->worker->stack->is_measured;
    return describe(is_hang,
                    moving != others_.end() ? *moving : (others_.empty() ? nullptr : others_[0]),
                    absent);
  }

 private:
  Role::Kind role() const {
    return peers_[0].worker->actor != nullptr ? peers_[0].worker->actor->role.kind
                                              : Role::Kind::None;
  }
  bool are_ranks() const { return role() == Role::Kind::Rank; }

  // Whether its call is one of a series that every peer has so far ended far sooner.
  bool is_overdue_step(const Peer& peer) const {
    const TaskFact* call = peer.worker->call_on(*peer.thread);
    const auto earlier =
        call != nullptr ? snapshot_.peers.find({call->job_id, call->name}) : snapshot_.peers.end();
    if (earlier == snapshot_.peers.end() || call->actor_id.empty()) return false;
    const auto& [durations, actors] = earlier->second;
    return durations.size() >= peers_.size() &&
           actors.size() >= std::min<std::size_t>(peers_.size(), 20) &&
           snapshot_.tasks_as_of_ms - call->start_ms > 10 * durations[durations.size() / 2];
  }

  // The actor on which its call has long had a call of its own; empty if there is none.
  std::string_view awaited_actor(const Peer& peer) const {
    const TaskFact* call = peer.worker->call_on(*peer.thread);
    const auto [first, last] = live_children_.equal_range(call != nullptr ? call->id : "-");
    for (const auto& [parent, child] : std::ranges::subrange(first, last)) {
      if (child->created_ms < snapshot_.tasks_as_of_ms - kStandsStillMs && !child->actor_id.empty())
        return child->actor_id;
    }
    return "";
  }

  bool may_wait_for_peers(const Peer& peer) const {
    if (peer.for_ms < kStandsStillMs ||
        (peer.state != Peer::State::Still && peer.state != Peer::State::Spinning))
      return false;
    if (names_a_collective(*peer.thread)) return true;
    // NCCL's ranks spin while they wait, wherever they next need the GPU's result.
    if (peer.state == Peer::State::Spinning)
      return is_overdue_step(peer) ||
             (!peer.thread->holds_gil && peer.worker->total(&ProcessFact::gpu_memory) > 0);
    constexpr std::array kNotForPeers = {ThreadWait::Sleep, ThreadWait::FileLock, ThreadWait::Child,
                                         ThreadWait::File};
    const bool polls_in_a_step =
        peer.thread->wait == ThreadWait::Sleep && !peer.is_parked() && is_overdue_step(peer);
    return polls_in_a_step || (std::ranges::count(kNotForPeers, peer.thread->wait) == 0 &&
                               !takes_from_a_queue(*peer.thread));
  }

  void split_into_waiters_and_others() {
    std::map<std::string, PeerList> by_spot;
    for (const Peer& peer : peers_) {
      if (may_wait_for_peers(peer)) by_spot[spot_of(*peer.thread)].push_back(&peer);
    }
    const auto likelihood = [](const auto& entry) {
      const ThreadStack& thread = *entry.second[0]->thread;
      return std::tuple(names_a_collective(thread), entry.second.size(),
                        thread.wait != ThreadWait::Lock);
    };
    if (!by_spot.empty()) waiters_ = std::ranges::max_element(by_spot, {}, likelihood)->second;
    const std::set<const Peer*> waiting(waiters_.begin(), waiters_.end());
    for (const Peer& peer : peers_) {
      if (!waiting.contains(&peer)) others_.push_back(&peer);
    }
    std::ranges::stable_sort(others_, {},
                             [](const Peer* peer) { return peer->state == Peer::State::Idle; });
  }

  bool seem_to_meet() const {
    const Peer& first = *waiters_[0];
    const bool is_step = is_overdue_step(first);
    const bool has_idle = std::ranges::count(others_, Peer::State::Idle, &Peer::state) > 0;
    if (names_a_collective(*first.thread))
      return is_step || !has_idle || first.thread->wait != ThreadWait::Sleep;
    // Replicas, trials and a pool's actors each have work of their own.
    if (role() != Role::Kind::None && !are_ranks()) return false;
    const auto calls_the_same = [&](const Peer* peer) {
      return !awaited_actor(*peer).empty() && awaited_actor(*peer) == awaited_actor(first);
    };
    const auto runs_the_same = [&](const Peer* peer) {
      return peer->thread == nullptr ? is_step : entry_of(*peer->thread) == entry_of(*first.thread);
    };
    if (!std::ranges::all_of(others_, runs_the_same) ||
        (!blocking_ray_call(*first.thread).empty() &&
         !std::ranges::all_of(waiters_, calls_the_same)))
      return false;
    return is_step ? waiters_.size() >= others_.size()
                   : waiters_.size() > others_.size() && waited_ms() >= kPatienceWithPoolMs;
  }

  bool is_stuck(const Peer& peer) const {
    if (peer.state == Peer::State::Spinning) return names_a_collective(*peer.thread);
    if (peer.state != Peer::State::Still) return peer.state == Peer::State::Idle;
    if (are_ranks() && saves_a_checkpoint(*peer.thread) && peer.for_ms < kLongestCheckpointMs)
      return false;
    if (peer.thread->wait == ThreadWait::Sleep && peer.is_parked())
      return !wakes_soon(*peer.worker->stack, *peer.thread);
    // It may be waiting for tasks that do its work, such as an evaluation.
    if (!blocking_ray_call(*peer.thread).empty() && !names_a_collective(*peer.thread)) return false;
    // If both sides wake now and then, every look may have caught another round of a slow loop.
    return peer.thread->wait != ThreadWait::Sleep ||
           std::ranges::any_of(waiters_, [&](const Peer* waiter) {
             return waiter->is_parked() || waiter->worker->total(&ProcessFact::gpu_memory) > 0 ||
                    !awaited_actor(*waiter).empty() || is_overdue_step(*waiter);
           });
  }

  // Peers that have no process: they have yet to start, or died during the wait.
  std::vector<const ActorFact*> absent_actors() const {
    std::vector<const ActorFact*> absent;
    const WorkerView& first = *waiters_[0]->worker;
    if (first.actor == nullptr || !names_a_collective(*waiters_[0]->thread)) return absent;
    const std::int64_t began_ms = first.running.empty()
                                      ? snapshot_.now_ms - waited_ms() - 2 * kLongCallMs
                                      : first.running[0]->start_ms;
    for (const auto& [id, actor] : snapshot_.actors) {
      const bool is_alike = actor.class_name == first.actor->class_name &&
                            actor.job_id == first.actor->job_id &&
                            actor.group_id == first.actor->group_id;
      if (is_alike && actor.state != "ALIVE" &&
          (actor.state != "DEAD" || actor.end_ms > began_ms) &&
          std::ranges::none_of(peers_,
                               [&](const Peer& peer) { return peer.worker->actor == &actor; }))
        absent.push_back(&actor);
    }
    return absent;
  }

  std::int64_t waited_ms() const { return std::ranges::min(waiters_, {}, &Peer::for_ms)->for_ms; }

  Finding describe(bool is_hang, const Peer* culprit,
                   const std::vector<const ActorFact*>& absent) const {
    const Peer& first = *waiters_[0];
    const WorkerView& worker = *first.worker;
    const auto elsewhere = [&](std::string_view link) {
      if (culprit == nullptr)
        return fmt::format("{}{} is {}", mention(*absent[0]), link, absent[0]->state);
      const bool is_at_work =
          culprit->thread != nullptr && culprit->state != Peer::State::Still && !is_hang;
      return fmt::format("{}{} is {}{}", mention(*culprit->worker), link,
                         is_at_work ? "at work " : "", culprit->doing());
    };
    Finding finding{
        .severity = is_hang ? Severity::Error : Severity::Info,
        .summary = fmt::format(
            "{} of {} {} {} {} in {}, while {}.", waiters_.size(), peers_.size() + absent.size(),
            worker.label(), worker.actor != nullptr ? "actors" : "tasks",
            waiters_.size() == 1 ? "waits" : "wait", label_of(*first.thread), elsewhere("")),
        .evidence = {fmt::format("For at least {}, each that waits has been {}.",
                                 time_between(0, waited_ms()), first.doing())},
        .remedy = is_hang ? fmt::format("Free the one that is elsewhere, or make every peer take "
                                        "the same path. `rayscope stack --job {}` shows them all.",
                                        worker.job_id())
                          : "Nothing, if that work is expected to take this long.",
        .weight = std::ssize(peers_),
        .identity = worker.job_id() + worker.label() +
                    (worker.actor != nullptr ? worker.actor->group_id : "")};
    if (are_ranks() && !worker.actor->role.title.empty()) {
      finding.summary = fmt::format(
          "{} in {} for {}.",
          waiters_.size() == 1 ? mention(worker) + " waits"
                               : fmt::format("{} of the {} ranks of {} wait", waiters_.size(),
                                             peers_.size() + absent.size(), worker.label()),
          label_of(*first.thread), elsewhere(", which"));
    }
    if (!worker.stack->is_measured) {
      finding.evidence = {fmt::format("At one look, each that waits was {}.", first.doing())};
      finding.remedy = "Look again. If they have not moved, they hang.";
    }
    if (culprit != nullptr) add_worker(finding, *culprit->worker);
    for (const Peer* other : others_ | std::views::take(kPeersNamed)) {
      finding.evidence.push_back(
          fmt::format("Elsewhere: {}, pid {} on {}. {}", mention(*other->worker),
                      other->worker->key.second, mention_node(snapshot_, other->worker->key.first),
                      other->thread != nullptr ? describe_work(*other->worker, other->thread)
                                               : "It is not in any call."));
      if (other->thread != nullptr) add_stack(finding, mention(*other->worker), *other->thread);
    }
    for (const ActorFact* actor : absent | std::views::take(kPeersNamed)) {
      finding.evidence.push_back(fmt::format("Absent: {} is {}.", mention(*actor), actor->state));
      finding.add(*actor);
    }
    add_stack(
        finding,
        waiters_.size() == 1 ? mention(worker) : fmt::format("the {} that wait", waiters_.size()),
        *first.thread);
    for (const PeerList* list : {&others_, &waiters_}) {
      for (const Peer* peer : *list) add_worker(finding, *peer->worker);
    }
    return finding;
  }

  const Snapshot& snapshot_;
  const std::multimap<std::string_view, const TaskFact*>& live_children_;
  std::vector<Peer> peers_;
  PeerList waiters_;
  PeerList others_;
};

}  // namespace

Findings peers_waiting(const Snapshot& snapshot) {
  Findings findings;
  if (snapshot.stacks.empty()) return findings;
  std::multimap<std::string_view, const TaskFact*> live_children;
  for (const auto* tasks : {&snapshot.running, &snapshot.waiting}) {
    for (const TaskFact& task : *tasks) live_children.emplace(task.parent_id, &task);
  }
  const WorkerViews& workers = workers_in(snapshot);
  for (const auto& group : peer_groups(workers)) {
    if (auto finding = PeerGroup(snapshot, group, live_children).judge())
      findings.push_back(*std::move(finding));
  }
  return findings;
}

}  // namespace rayscope
