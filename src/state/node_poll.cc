#include "state/node_poll.h"

#include "base/units.h"

namespace rayscope {

std::vector<NodePoll::Outcome> NodePoll::poll(const std::vector<NodeInfo>& nodes,
                                              Clock::duration patience) {
  std::unique_lock lock(mutex_);
  std::vector<std::shared_ptr<Call>> calls;
  calls.reserve(nodes.size());
  for (const NodeInfo& node : nodes) calls.push_back(join_or_start(node));
  for (const auto& call : calls) {
    answered_.wait_until(lock, call->began + patience, [&] { return call->result.has_value(); });
  }
  std::vector<Outcome> outcomes;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const auto waited = static_cast<double>(to_ms(Clock::now() - calls[i]->began));
    outcomes.push_back(
        {nodes[i], calls[i]->result.value_or(
                       fail(ErrorKind::Timeout, "silent for {}", format_duration(waited)))});
  }
  return outcomes;
}

std::shared_ptr<NodePoll::Call> NodePoll::join_or_start(const NodeInfo& node) {
  if (const auto found = outstanding_.find(node.id); found != outstanding_.end())
    return found->second;
  auto call = std::make_shared<Call>();
  const bool accepted = workers_.submit([this, node, call] {
    Result<std::int64_t> result = ask_(node);
    const std::scoped_lock lock(mutex_);
    call->result = std::move(result);
    outstanding_.erase(node.id);
    answered_.notify_all();
  });
  if (accepted) {
    outstanding_[node.id] = call;
  } else {
    call->result = Error{ErrorKind::Overloaded, "not asked, as no thread was free"};
  }
  return call;
}

std::string describe_node(const NodeInfo& node) {
  return fmt::format("node {} ({})", node.id, node.ip);
}

}  // namespace rayscope
