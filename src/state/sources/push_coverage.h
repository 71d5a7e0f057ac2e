#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "model/node.h"
#include "model/node_usage.h"

namespace rayscope {

// Knows whether the native agents bring every task, or the GCS has to be read too.
class PushCoverage {
 public:
  // What happened before the server started is a gap.
  explicit PushCoverage(Clock::time_point now) : gap_at_(now) {}

  struct News {
    bool is_new_node = false;
    std::int64_t newly_dropped = 0;
  };
  News note_hello(const AgentHello& hello, Clock::time_point now);
  void note_gap(Clock::time_point now);

  // `last_read` is when the latest whole read of the GCS's tasks began.
  bool needs_gcs(const std::vector<NodeInfo>& nodes, std::optional<Clock::time_point> last_read,
                 Clock::time_point now);
  // Whether its agent has ever spoken, or is so new that it cannot have yet.
  bool may_be_native(const std::string& node_id, Clock::time_point now);

 private:
  struct Agent {
    Clock::time_point expected_by;
    std::string incarnation;  // empty until it has spoken
    std::int64_t dropped = 0;
  };

  mutable std::mutex mutex_;
  std::map<std::string, Agent> agents_;
  Clock::time_point gap_at_;
};

}  // namespace rayscope
