#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "ray/nodes/event_reads.h"
#include "state/notes.h"
#include "state/sources/node_poll.h"
#include "store/store.h"

namespace rayscope {

// What only the nodes know, asked of them on demand.
class NodeSources {
 public:
  NodeSources(Store& store, std::shared_ptr<const GcsClient> gcs, DecodeContext decoding,
              Millis read_timeout);

  Result<Notes> refresh(Resource resource, const std::vector<NodeInfo>& nodes, Deadline deadline);

  // A scrape erases the gauges of Ray's older agents, so only a person's question may cause one.
  Result<Notes> refresh_vitals_quietly(const std::vector<NodeInfo>& nodes, Deadline deadline);
  // Asks only these nodes, and forgets no other.
  void refresh_events_of(const std::vector<NodeInfo>& nodes, Deadline deadline);
  // Events that come `second_hand` do not say which node wrote them, and replace none that do.
  Status add_events(std::span<const Row> rows, bool second_hand = false);

 private:
  Result<Notes> refresh(NodePoll& poll, Resource resource, const std::vector<NodeInfo>& nodes,
                        Deadline deadline);
  NodeRead probe(const NodeInfo& node);
  Result<NodeRead> read_vitals_of(const NodeInfo& node, bool may_scrape, Deadline deadline);
  Result<std::int64_t> ask(Resource resource, const NodeInfo& node,
                           const NodePoll::OnReply& on_reply, bool quietly = false);
  Result<NodeRead> read(Resource resource, const NodeInfo& node, bool quietly);
  Status forget_departed(Resource resource, const std::vector<NodeInfo>& alive);

  Store& store_;
  const std::shared_ptr<const GcsClient> gcs_;
  const DecodeContext decoding_;
  const Millis read_timeout_;
  std::mutex mutex_;
  std::map<Resource, std::set<std::string>> stored_nodes_;
  std::map<std::string, std::shared_ptr<EventFollower>> followers_;
  std::map<std::string, std::pair<std::string_view, std::int64_t>> probed_since_;
  std::map<std::string, std::optional<Address>> agents_;
  std::map<Resource, NodePoll> polls_;
  NodePoll quiet_vitals_{[this](const NodeInfo& node, const auto& on_reply) {
    return ask(Resource::NodeVitals, node, on_reply, true);
  }};
};

}  // namespace rayscope
