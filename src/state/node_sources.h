#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "ray/event_reads.h"
#include "state/node_poll.h"
#include "state/notes.h"
#include "store/store.h"

namespace rayscope {

// Objects, runtime environments and cluster events, which are asked of the nodes on demand.
class NodeSources {
 public:
  NodeSources(Store& store, std::shared_ptr<const GcsClient> gcs, Intake intake,
              Millis read_timeout);

  Result<Notes> refresh(Resource resource, const std::vector<NodeInfo>& nodes, Deadline deadline);

 private:
  Result<std::int64_t> ask(Resource resource, const NodeInfo& node);
  Result<NodeRead> read(Resource resource, const NodeInfo& node);
  Status forget_departed(Resource resource, const std::vector<NodeInfo>& alive);

  Store& store_;
  const std::shared_ptr<const GcsClient> gcs_;
  const Intake intake_;
  const Millis read_timeout_;
  std::mutex mutex_;
  std::map<Resource, std::set<std::string>> stored_nodes_;
  std::map<std::string, std::shared_ptr<EventFollower>> followers_;
  std::atomic<std::int64_t> events_trimmed_ = 0;
  std::map<Resource, NodePoll> polls_;
};

}  // namespace rayscope
