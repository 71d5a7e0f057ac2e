#include "state/node_sources.h"

#include "base/counters.h"
#include "base/text.h"
#include "base/units.h"

namespace rayscope {
namespace {

constexpr std::int64_t kMaxEvents = 100'000;
constexpr std::int64_t kRecentDeathMs = 10 * 60 * 1000;

LossCounter over_node_bound("rows_over_node_bound",
                            "Rows that a read left on a node, past the bound for one node.");
LossCounter old_events("old_cluster_events", "Cluster events deleted to keep the latest 100,000.");

// Leaves time to answer with the other nodes' rows. Five seconds at the default timeout of 30.
Clock::duration patience_until(Deadline deadline) {
  const Clock::duration left = deadline - Clock::now();
  return std::min(left * 3 / 4, std::max<Clock::duration>(5s, left / 6));
}

void note_outcome(Notes& notes, const ResourceSpec& spec, const NodePoll::Outcome& outcome) {
  const std::string node = describe_node(outcome.node);
  const bool accumulates = spec.resource == Resource::ClusterEvents;
  if (!outcome.left_out) {
    notes.unreachable.push_back(fmt::format("{} did not answer ({}), so its {}{} are missing.",
                                            node, outcome.left_out.error().message,
                                            accumulates ? "latest " : "", spec.name));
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

NodeSources::NodeSources(Store& store, std::shared_ptr<const GcsClient> gcs, Intake intake,
                         Millis read_timeout)
    : store_(store), gcs_(std::move(gcs)), intake_(intake), read_timeout_(read_timeout) {
  for (const Resource resource :
       {Resource::Objects, Resource::RuntimeEnvs, Resource::ClusterEvents}) {
    polls_.try_emplace(resource,
                       [this, resource](const NodeInfo& node) { return ask(resource, node); });
  }
}

Result<Notes> NodeSources::refresh(Resource resource, const std::vector<NodeInfo>& nodes,
                                   Deadline deadline) {
  const ResourceSpec& spec = spec_of(resource);
  const auto began = Clock::now();
  Notes notes;
  std::vector<NodeInfo> alive;
  for (const NodeInfo& node : nodes) {
    if (node.alive) {
      alive.push_back(node);
    } else if (unix_ms() - node.end_time_ms < kRecentDeathMs) {
      notes.warnings.push_back(
          fmt::format("{} is dead, and was not asked for its {}.", describe_node(node), spec.name));
    }
  }
  TRY(forget_departed(resource, alive));
  for (const NodePoll::Outcome& outcome :
       polls_.at(resource).poll(alive, patience_until(deadline))) {
    note_outcome(notes, spec, outcome);
  }
  if (resource == Resource::ClusterEvents && events_trimmed_ > 0) {
    notes.lost[std::string(old_events.name())] = events_trimmed_;
    notes.warnings.push_back(
        fmt::format("{} older events were deleted.", format_count(events_trimmed_)));
  }
  notes.age_ms = to_ms(Clock::now() - began);
  return notes;
}

Result<std::int64_t> NodeSources::ask(Resource resource, const NodeInfo& node) {
  const auto began = Clock::now();
  TRY_ASSIGN(const NodeRead found, read(resource, node));
  const bool accumulates = resource == Resource::ClusterEvents;
  // Nodes that share a machine share its event files, so events have no scope.
  TRY(store_.write({resource, found.rows, accumulates ? "" : node.id, began, !accumulates}));
  if (!accumulates) {
    over_node_bound.add(found.left_out);
    const std::scoped_lock lock(mutex_);
    stored_nodes_[resource].insert(node.id);
  } else if (!found.rows.empty()) {
    TRY_ASSIGN(const std::int64_t trimmed, store_.trim(resource, kMaxEvents));
    old_events.add(trimmed);
    events_trimmed_ += trimmed;
  }
  return found.left_out;
}

Result<NodeRead> NodeSources::read(Resource resource, const NodeInfo& node) {
  const Deadline deadline = after(read_timeout_);
  if (resource == Resource::Objects) return read_objects(node, gcs_->credentials(), deadline);
  if (resource == Resource::RuntimeEnvs)
    return read_runtime_envs(node, gcs_->credentials(), intake_, deadline);
  std::unique_lock lock(mutex_);
  const auto follower =
      followers_.try_emplace(node.id, std::make_shared<EventFollower>()).first->second;
  lock.unlock();
  return follower->read(*gcs_, node, intake_, deadline);
}

Status NodeSources::forget_departed(Resource resource, const std::vector<NodeInfo>& alive) {
  std::set<std::string> ids;
  for (const NodeInfo& node : alive) ids.insert(node.id);
  const std::scoped_lock lock(mutex_);
  std::erase_if(followers_, [&](const auto& entry) { return !ids.contains(entry.first); });
  std::set<std::string>& stored = stored_nodes_[resource];
  for (const std::string& id : stored) {
    if (!ids.contains(id)) TRY(store_.write({resource, {}, id, Clock::now(), true}));
  }
  std::erase_if(stored, [&](const std::string& id) { return !ids.contains(id); });
  return {};
}

}  // namespace rayscope
