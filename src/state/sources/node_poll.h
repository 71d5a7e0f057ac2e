#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/mutex.h"
#include "base/result.h"
#include "base/worker_pool.h"
#include "model/node.h"

namespace rayscope {

// Asks every node the same question, a few nodes at a time. A node has at most one call
// outstanding, and concurrent polls share it, so a frozen node costs one thread however many
// clients there are.
class NodePoll {
 public:
  using OnReply = std::function<void()>;
  // Stores the node's rows, and returns how many it had to leave out. It calls OnReply as soon as
  // it has the reply, so that waiting for the store is not mistaken for a silent node.
  using Ask = std::function<Result<std::int64_t>(const NodeInfo&, const OnReply&)>;

  struct Outcome {
    NodeInfo node;
    Result<std::int64_t> left_out;
  };

  explicit NodePoll(Ask ask) : ask_(std::move(ask)) {}

  // Gives up on a node once its call has taken `patience`, and on all at `deadline`.
  std::vector<Outcome> poll(const std::vector<NodeInfo>& nodes, Clock::duration patience,
                            Deadline deadline);

 private:
  struct Call {
    Clock::time_point began = Clock::now();
    bool has_reply = false;
    std::optional<Result<std::int64_t>> result;
  };
  using SharedCall = std::shared_ptr<Call>;

  SharedCall join_or_start(const NodeInfo& node, Clock::time_point asked, Deadline deadline)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  SharedCall start(const NodeInfo& node) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Ask ask_;
  Mutex mutex_;
  ConditionVariable answered_;
  std::map<std::string, SharedCall> latest_ ABSL_GUARDED_BY(mutex_);
  std::vector<SharedCall> turns_
      ABSL_GUARDED_BY(mutex_);  // the calls that have no reply yet, oldest first
  std::size_t replies_held_ ABSL_GUARDED_BY(mutex_) = 0;
  int polls_ ABSL_GUARDED_BY(mutex_) = 0;
  WorkerPool workers_{512, 0};
};

// Leaves time to answer with the other nodes' rows. A node has 5 s at the default timeout of 30.
std::vector<NodePoll::Outcome> poll_until(NodePoll& poll, const std::vector<NodeInfo>& nodes,
                                          Deadline deadline);

// Formats as "node ID (IP)".
std::string describe_node(const NodeInfo& node);

}  // namespace rayscope
