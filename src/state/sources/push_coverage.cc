#include "state/sources/push_coverage.h"

#include <algorithm>

namespace rayscope {
namespace {

constexpr auto kTimeForFirstHello = 3s;
constexpr auto kTimeForNextHello = 10s;
// Workers report to the GCS once a second, so the events that a gap lost may reach the GCS this
// much later.
constexpr auto kReportingLag = 2s;

}  // namespace

PushCoverage::News PushCoverage::note_hello(const AgentHello& hello, Clock::time_point now) {
  const MutexLock lock(mutex_);
  Agent& agent = agents_[hello.node_id];
  const bool is_same = agent.incarnation == hello.incarnation;
  const News news{agent.incarnation.empty(),
                  std::max<std::int64_t>(0, hello.dropped_events - (is_same ? agent.dropped : 0))};
  if (news.newly_dropped > 0 || (!is_same && !news.is_new_node))
    gap_at_ = std::max(gap_at_, now + kReportingLag);
  agent = {now + kTimeForNextHello, hello.incarnation,
           std::max(hello.dropped_events, is_same ? agent.dropped : 0)};
  return news;
}

void PushCoverage::note_gap(Clock::time_point now) {
  const MutexLock lock(mutex_);
  gap_at_ = std::max(gap_at_, now);
}

bool PushCoverage::needs_gcs(const std::vector<NodeInfo>& nodes,
                             std::optional<Clock::time_point> last_read, Clock::time_point now) {
  const MutexLock lock(mutex_);
  for (const NodeInfo& node : nodes) {
    if (!node.alive) {
      agents_.erase(node.id);
    } else if (agents_.try_emplace(node.id, Agent{now + kTimeForFirstHello})
                   .first->second.expected_by < now) {
      gap_at_ = std::max(gap_at_, now + kReportingLag);
    }
  }
  return last_read < gap_at_;
}

bool PushCoverage::may_be_native(const std::string& node_id, Clock::time_point now) {
  const MutexLock lock(mutex_);
  const Agent& agent = agents_.try_emplace(node_id, Agent{now + kTimeForFirstHello}).first->second;
  return !agent.incarnation.empty() || agent.expected_by >= now;
}

}  // namespace rayscope
