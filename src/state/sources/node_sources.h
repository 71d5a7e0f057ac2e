#pragma once

#include <map>
#include <memory>
#include <set>

#include "base/mutex.h"
#include "ray/nodes/event_reads.h"
#include "state/notes.h"
#include "state/sources/node_poll.h"
#include "store/store.h"

namespace rayscope {

// Reads the resources that only the nodes know, such as objects and health, by asking each node.
class NodeSources {
 public:
  NodeSources(Store& store, std::shared_ptr<const GcsClient> gcs, DecodeContext decoding,
              Millis read_timeout);

  Result<Notes> refresh(Resource resource, const std::vector<NodeInfo>& nodes, Deadline deadline);

  // For background sampling. It does not scrape Ray's older agents, because a scrape erases their
  // gauges before Prometheus has seen them.
  Result<Notes> refresh_vitals_in_background(const std::vector<NodeInfo>& nodes, Deadline deadline);
  // Asks only these nodes, and keeps what it knows of the others.
  void refresh_events_of(const std::vector<NodeInfo>& nodes, Deadline deadline);
  // Events that were forwarded (`second_hand`) do not name their node, so they never replace stored
  // events that do.
  Status add_events(std::span<const Row> rows, bool second_hand = false);

 private:
  Result<Notes> refresh(NodePoll& poll, Resource resource, const std::vector<NodeInfo>& nodes,
                        Deadline deadline);
  NodeRead probe(const NodeInfo& node);
  Result<NodeRead> read_vitals_of(const NodeInfo& node, bool may_scrape, Deadline deadline);
  Result<std::int64_t> ask(Resource resource, const NodeInfo& node,
                           const NodePoll::OnReply& on_reply, bool is_background = false);
  Result<NodeRead> read(Resource resource, const NodeInfo& node, bool is_background);
  Status find_nodes_in_store(Resource resource);
  Status forget_departed(Resource resource, const std::vector<NodeInfo>& alive);

  Store& store_;
  const std::shared_ptr<const GcsClient> gcs_;
  const DecodeContext decoding_;
  const Millis read_timeout_;
  Mutex mutex_;
  std::map<Resource, std::set<std::string>> stored_nodes_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::shared_ptr<EventFollower>> followers_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::pair<std::string_view, std::int64_t>> probed_since_
      ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::optional<Address>> agents_ ABSL_GUARDED_BY(mutex_);
  std::map<Resource, NodePoll> polls_;
  NodePoll background_vitals_{[this](const NodeInfo& node, const auto& on_reply) {
    return ask(Resource::NodeVitals, node, on_reply, true);
  }};
};

}  // namespace rayscope
