#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "base/mutex.h"
#include "model/node.h"
#include "model/node_usage.h"

namespace rayscope {

// Tracks whether the native agents push every task. After a gap in their pushes, the server has to
// read the GCS's tasks as well.
class PushCoverage {
 public:
  // The time before the server started counts as a gap.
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
  // Whether the node's agent has ever said hello, or the node is too new for it to have done so.
  bool may_be_native(const std::string& node_id, Clock::time_point now);

 private:
  struct Agent {
    Clock::time_point expected_by;
    std::string incarnation;  // empty until its first hello
    std::int64_t dropped = 0;
  };

  Mutex mutex_;
  std::map<std::string, Agent> agents_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point gap_at_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rayscope
