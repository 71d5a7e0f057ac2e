#include "state/sources/node_sources.h"

#include "base/counters.h"
#include "base/text.h"
#include "base/units.h"
#include "ray/nodes/metrics_page.h"
#include "ray/nodes/node_probes.h"
#include "state/state_view.h"

namespace rayscope {
namespace {

constexpr std::int64_t kMaxEvents = 100'000;
constexpr Millis kProbeTime = 3s;
constexpr std::int64_t kRecentDeathMs = 10 * 60 * 1000;

LossCounter over_node_bound("rows_over_node_bound",
                            "Rows that a read left on a node, past the bound for one node.");

void note_outcome(Notes& notes, const ResourceSpec& spec, const NodePoll::Outcome& outcome) {
  const std::string node = describe_node(outcome.node);
  const bool accumulates = spec.resource == Resource::ClusterEvents;
  if (!outcome.left_out) {
    notes.unreachable.push_back(fmt::format(
        "{} did not answer ({}), so its {}{} are missing.", node, outcome.left_out.error().message,
        accumulates ? "latest " : "", replace_all(spec.name, "_", " ")));
    if (!accumulates) notes.silent_nodes.push_back(outcome.node.id);
  } else if (*outcome.left_out > 0 && accumulates) {
    notes.warnings.push_back(fmt::format(
        "{} event files of {} are still to be read. A server reads more with each request.",
        format_count(*outcome.left_out), node));
  } else if (*outcome.left_out > 0) {
    notes.lost[std::string(over_node_bound.name())] += *outcome.left_out;
    notes.warnings.push_back(fmt::format("{} has {} more {} than one read may take.", node,
                                         format_count(*outcome.left_out), spec.name));
  }
}

}  // namespace

NodeSources::NodeSources(Store& store, std::shared_ptr<const GcsClient> gcs, DecodeContext decoding,
                         Millis read_timeout)
    : store_(store),
      gcs_(std::move(gcs)),
      decoding_(std::move(decoding)),
      read_timeout_(read_timeout) {
  for (const Resource resource :
       {Resource::Objects, Resource::RuntimeEnvs, Resource::ClusterEvents, Resource::NodeUsage,
        Resource::NodeHealth, Resource::NodeVitals}) {
    polls_.try_emplace(resource, [this, resource](const NodeInfo& node, const auto& on_reply) {
      return ask(resource, node, on_reply);
    });
  }
}

Result<Notes> NodeSources::refresh(Resource resource, const std::vector<NodeInfo>& nodes,
                                   Deadline deadline) {
  return refresh(polls_.at(resource), resource, nodes, deadline);
}

Result<Notes> NodeSources::refresh_vitals_in_background(const std::vector<NodeInfo>& nodes,
                                                        Deadline deadline) {
  return refresh(background_vitals_, Resource::NodeVitals, nodes, deadline);
}

void NodeSources::refresh_events_of(const std::vector<NodeInfo>& nodes, Deadline deadline) {
  poll_until(polls_.at(Resource::ClusterEvents), nodes, deadline);
}

Result<Notes> NodeSources::refresh(NodePoll& poll, Resource resource,
                                   const std::vector<NodeInfo>& nodes, Deadline deadline) {
  const ResourceSpec& spec = spec_of(resource);
  const auto began = Clock::now();
  Notes notes;
  const bool is_served =
      std::ranges::count(served_resources(), resource, &ResourceSpec::resource) > 0;
  std::vector<NodeInfo> alive;
  for (const NodeInfo& node : nodes) {
    if (node.alive) {
      alive.push_back(node);
    } else if (is_served && unix_ms() - node.end_time_ms < kRecentDeathMs) {
      notes.warnings.push_back(
          fmt::format("{} is dead, and was not asked for its {}.", describe_node(node), spec.name));
    }
  }
  // Keep a dead node's last probe, which says how it died, and the last rows of a recorded cluster
  // whose nodes have all gone.
  if (resource != Resource::NodeHealth && !(alive.empty() && store_.is_recording()))
    TRY(forget_departed(resource, alive));
  for (const NodePoll::Outcome& outcome : poll_until(poll, alive, deadline)) {
    note_outcome(notes, spec, outcome);
  }
  notes.age_ms = to_ms(Clock::now() - began);
  return notes;
}

Status NodeSources::add_events(std::span<const Row> rows, bool second_hand) {
  if (rows.empty()) return {};
  // Nodes that share a machine share its event files, so events are not stored by node.
  TRY(store_.write({Resource::ClusterEvents, rows, "",
                    second_hand ? Clock::time_point() : Clock::now(), false}));
  TRY(store_.trim(Resource::ClusterEvents, kMaxEvents));
  return {};
}

Result<std::int64_t> NodeSources::ask(Resource resource, const NodeInfo& node,
                                      const NodePoll::OnReply& on_reply, bool is_background) {
  const auto began = Clock::now();
  TRY_ASSIGN(const NodeRead found, read(resource, node, is_background));
  on_reply();
  if (resource == Resource::ClusterEvents) {
    TRY(add_events(found.rows));
    return found.left_out;
  }
  TRY(store_.write({resource, found.rows, node.id, began, !is_background}));
  over_node_bound.add(found.left_out);
  const MutexLock lock(mutex_);
  stored_nodes_[resource].insert(node.id);
  return found.left_out;
}

NodeRead NodeSources::probe(const NodeInfo& node) {
  const std::int64_t began_ms = unix_ms();
  const Probe result =
      probe_raylet(node, gcs_->credentials(), after(std::min(kProbeTime, read_timeout_ * 2 / 3)));
  const MutexLock lock(mutex_);
  auto& [status, since_ms] = probed_since_[node.id];
  if (std::exchange(status, result.status) != result.status) since_ms = began_ms;
  return {{RowBuilder(Resource::NodeHealth)
               .set("node_id", node.id)
               .text("status", status)
               .text("detail", result.detail)
               .integer("since_ms", since_ms)
               .take()}};
}

Result<NodeRead> NodeSources::read_vitals_of(const NodeInfo& node, bool may_scrape,
                                             Deadline deadline) {
  std::optional<Address> agent;
  {
    const MutexLock lock(mutex_);
    agent = agents_[node.id];
  }
  Result<NodeRead> read = read_vitals(*gcs_, node, agent, may_scrape, deadline);
  const MutexLock lock(mutex_);
  agents_[node.id] = agent;
  return read;
}

Result<NodeRead> NodeSources::read(Resource resource, const NodeInfo& node, bool is_background) {
  const Deadline deadline = after(read_timeout_);
  if (resource == Resource::NodeHealth) return probe(node);
  if (resource == Resource::NodeUsage) return read_usage(node, gcs_->credentials(), deadline);
  if (resource == Resource::NodeVitals)
    return read_vitals_of(node, !is_background || decoding_.dialect.scrapes_are_harmless, deadline);
  if (resource == Resource::Objects) return read_objects(node, gcs_->credentials(), deadline);
  if (resource == Resource::RuntimeEnvs)
    return read_runtime_envs(node, gcs_->credentials(), decoding_, deadline);
  std::shared_ptr<EventFollower> follower;
  {
    const MutexLock lock(mutex_);
    follower = followers_.try_emplace(node.id, std::make_shared<EventFollower>()).first->second;
  }
  return follower->read(*gcs_, node, decoding_, deadline);
}

// A store that an earlier server wrote has rows of nodes that this server never asked.
Status NodeSources::find_nodes_in_store(Resource resource) {
  if (const MutexLock lock(mutex_); stored_nodes_.contains(resource)) return {};
  Records nodes;
  TRY(store_.read(after(read_timeout_), [&](Reader& reader) {
    const ResourceSpec& spec = spec_of(resource);
    nodes = StateView(reader).most_frequent({&spec}, {"node_id"}, -1);
  }));
  const MutexLock lock(mutex_);
  std::set<std::string>& stored = stored_nodes_[resource];
  for (const Record& node : nodes) stored.insert(node.text("node_id"));
  return {};
}

Status NodeSources::forget_departed(Resource resource, const std::vector<NodeInfo>& alive) {
  std::set<std::string> ids;
  for (const NodeInfo& node : alive) ids.insert(node.id);
  if (resource != Resource::ClusterEvents) TRY(find_nodes_in_store(resource));
  std::vector<std::string> departed;
  {
    const MutexLock lock(mutex_);
    const auto has_departed = [&](const auto& entry) { return !ids.contains(entry.first); };
    std::erase_if(followers_, has_departed);
    std::erase_if(probed_since_, has_departed);
    std::erase_if(agents_, has_departed);
    std::ranges::set_difference(stored_nodes_[resource], ids, std::back_inserter(departed));
  }
  for (const std::string& id : departed) {
    TRY(store_.write({resource, {}, id, Clock::now(), true}));
    const MutexLock lock(mutex_);
    stored_nodes_[resource].erase(id);
  }
  return {};
}

}  // namespace rayscope
