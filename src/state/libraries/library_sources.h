#pragma once

#include <atomic>

#include "base/pacer.h"
#include "libraries/library_reader.h"
#include "ray/agent/library_calls.h"
#include "state/libraries/library_store.h"
#include "state/notes.h"
#include "state/sources/agent_channels.h"
#include "state/sources/node_poll.h"

namespace rayscope {

// Polls every node for the metrics and records of Ray's libraries. One round serves all their
// resources, and the recorded metrics.
class LibrarySources {
 public:
  enum class Demand : std::uint8_t {
    Routine,  // nobody has asked, so it must not disturb a scraper of Ray's own agents
    Asked,    // a server's last round will do
    Fresh,
  };

  LibrarySources(Store& store, std::shared_ptr<const GcsClient> gcs, std::string session_name,
                 const DecodeContext& decoding, LibraryStore::RefreshInputs refresh_inputs);

  Result<Notes> refresh(Resource resource, const std::vector<NodeInfo>& nodes, Demand demand,
                        Deadline deadline);

  // For a server, which calls it again and again. Returns whether any library is in use.
  Result<bool> follow(const std::vector<NodeInfo>& nodes, Deadline deadline);

 private:
  // Only the one call to the node that may be under way uses this.
  struct NodeState {
    LibraryCursor cursor;
    bool has_all_metrics = false;
    bool has_had_counts = false;
    std::optional<std::int64_t> polled_ms;
    std::unique_ptr<LibraryReader> reader;  // only if it has Ray's own agent
    Pacer scrapes{20};                      // Ray's own agent formats every series for each scrape
    Clock::time_point scrape_again;
  };
  struct Round {
    std::optional<Clock::time_point> began;
    Clock::time_point ended;
    bool has_all_metrics = false;
    std::set<Library> in_use;
    std::vector<std::string> failures;
  };
  class MetricIntake;

  bool is_good_enough(Demand demand);
  Status run_round(const std::vector<NodeInfo>& nodes, Demand demand, Deadline deadline)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(round_mutex_);
  Result<std::int64_t> ask(const NodeInfo& node, const NodePoll::OnReply& on_reply);
  Status ask_native_agent(const NodeInfo& node, NodeState& state, const RpcChannel& agent);
  Status ask_rays_agent(const NodeInfo& node, NodeState& state);
  Notes notes_for(Resource resource, Demand demand);

  Store& store_;
  const std::shared_ptr<const GcsClient> gcs_;
  const std::string session_name_;
  const bool scrapes_are_harmless_;
  const LibraryStore::RefreshInputs refresh_inputs_;
  LibraryStore library_store_;
  AgentChannels agents_;
  std::atomic<bool> is_followed_ = false;
  std::atomic<bool> metrics_were_asked_for_ = false;
  // What the round under way does on nodes with Ray's own agent.
  std::atomic<bool> reads_rays_agents_ = false;
  std::atomic<bool> round_was_asked_for_ = false;
  std::atomic<LogZone> head_zone_;

  Mutex round_mutex_;  // held for a whole round, and taken first
  Mutex mutex_;
  Round round_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::shared_ptr<NodeState>> nodes_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> with_rays_agent_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::set<std::string>> refused_families_
      ABSL_GUARDED_BY(mutex_);  // by node
  NodePoll poll_{std::bind_front(&LibrarySources::ask, this)};
};

}  // namespace rayscope
