#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "base/worker_pool.h"
#include "model/node.h"

namespace rayscope {

// Asks every node the same thing, a few at a time. A node has at most one call outstanding, which
// all who ask meanwhile share, so a frozen node costs one thread however many clients there are.
class NodePoll {
 public:
  using OnReply = std::function<void()>;
  // Stores what the node has, and returns how much had to be left out. It calls OnReply once it
  // holds the node's reply, so that a wait for the store does not pass for the node's silence.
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

  SharedCall join_or_start(const NodeInfo& node, Clock::time_point asked, Deadline deadline,
                           std::unique_lock<std::mutex>& lock);
  SharedCall start(const NodeInfo& node);

  const Ask ask_;
  std::mutex mutex_;
  std::condition_variable answered_;
  std::map<std::string, SharedCall> latest_;
  std::vector<SharedCall> turns_;  // of calls with no reply yet, oldest first
  std::size_t replies_held_ = 0;
  int polls_ = 0;
  WorkerPool workers_{512, 0};
};

// "node ID (IP)"
std::string describe_node(const NodeInfo& node);

}  // namespace rayscope
