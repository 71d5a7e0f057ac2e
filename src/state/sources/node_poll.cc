#include "state/sources/node_poll.h"

#include <utility>

#include "base/units.h"
#include "state/sources/error_if_thrown.h"

namespace rayscope {
namespace {

// Each reply is in memory until it is stored, so only this many calls may be under way at once.
constexpr std::size_t kTurns = 32;
// A node that takes longer is probably frozen, so its call stops counting toward kTurns.
constexpr auto kTurnTime = 400ms;

}  // namespace

std::vector<NodePoll::Outcome> NodePoll::poll(const std::vector<NodeInfo>& nodes,
                                              Clock::duration patience, Deadline deadline) {
  const auto asked = Clock::now();
  const MutexLock lock(mutex_);
  ++polls_;
  std::vector<SharedCall> calls;
  calls.reserve(nodes.size());
  for (const NodeInfo& node : nodes) calls.push_back(join_or_start(node, asked, deadline));
  for (const SharedCall& call : calls) {
    answered_.wait_until(mutex_, std::min(deadline, call->began + patience),
                         [&] { return call->result.has_value(); });
  }
  std::vector<Outcome> outcomes;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const auto waited = static_cast<double>(to_ms(Clock::now() - calls[i]->began));
    outcomes.push_back(
        {nodes[i], calls[i]->result.value_or(
                       fail(ErrorKind::Timeout, "silent for {}", format_duration(waited)))});
  }
  if (--polls_ == 0)
    std::erase_if(latest_, [](const auto& entry) { return entry.second->result.has_value(); });
  return outcomes;
}

NodePoll::SharedCall NodePoll::join_or_start(const NodeInfo& node, Clock::time_point asked,
                                             Deadline deadline) {
  while (true) {
    const auto latest = latest_.find(node.id);
    if (latest != latest_.end() && (!latest->second->result || latest->second->began >= asked))
      return latest->second;
    std::erase_if(turns_, [now = Clock::now()](const SharedCall& call) {
      return call->result || call->has_reply || call->began + kTurnTime <= now;
    });
    if (turns_.size() + replies_held_ < kTurns) return start(node);
    if (Clock::now() >= deadline) {
      return std::make_shared<Call>(
          Call{.result = Error{ErrorKind::Timeout, "the timeout came before its turn"}});
    }
    const auto oldest = turns_.empty() ? Clock::now() : turns_.front()->began;
    answered_.wait_until(mutex_, std::min(deadline, oldest + kTurnTime));
  }
}

NodePoll::SharedCall NodePoll::start(const NodeInfo& node) {
  auto call = std::make_shared<Call>();
  const bool accepted = workers_.submit([this, node, call] {
    const OnReply on_reply = [&] {
      const MutexLock lock(mutex_);
      if (!std::exchange(call->has_reply, true)) ++replies_held_;
    };
    // A call that never got a result would keep its node from being asked again.
    Result<std::int64_t> result = error_if_thrown([&] { return ask_(node, on_reply); });
    const MutexLock lock(mutex_);
    if (call->has_reply) --replies_held_;
    call->result = std::move(result);
    answered_.notify_all();
  });
  if (!accepted) call->result = Error{ErrorKind::Overloaded, "not asked, as no thread was free"};
  turns_.push_back(call);
  return latest_[node.id] = call;
}

std::vector<NodePoll::Outcome> poll_until(NodePoll& poll, const std::vector<NodeInfo>& nodes,
                                          Deadline deadline) {
  const Clock::duration left = deadline - Clock::now();
  return poll.poll(nodes, std::max<Clock::duration>(5s, left / 6), after(left * 3 / 4));
}

std::string describe_node(const NodeInfo& node) {
  return fmt::format("node {} ({})", node.id, node.ip);
}

}  // namespace rayscope
