#include "doctor/evidence/blame.h"
#include "doctor/evidence/placement.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

// An autoscaler that can help starts to within a few of its rounds.
constexpr std::int64_t kAutoscalerPatienceMs = 60'000;

bool raylet_says_infeasible(const Snapshot& snapshot, const Waiter& waiter) {
  if (waiter.group != nullptr) return waiter.group->ray_says_infeasible;
  return std::ranges::any_of(snapshot.usage.demand, [&](const Demand& demand) {
    return demand.infeasible && demand.resources == waiter.bundles[0].resources &&
           demand.placement_group_id.empty();
  });
}

// Empty if a live node could take it.
std::string why_no_node_fits(const Snapshot& snapshot, const Waiter& waiter,
                             const std::vector<Room>& nodes) {
  const bool has_fallback = waiter.actor != nullptr
                                ? waiter.actor->has_fallback
                                : waiter.task != nullptr && waiter.task->has_fallback;
  const bool ray_agrees = raylet_says_infeasible(snapshot, waiter);
  if (has_fallback && !ray_agrees) return "";
  std::string why = why_unplaceable(waiter.bundles, waiter.strategy(), nodes);
  if (!why.empty() || !ray_agrees || waiter.since_ms > snapshot.tasks_as_of_ms - kStuckAfterMs)
    return why;
  // Ray also calls a group infeasible that is only waiting for busy nodes.
  if (waiter.group != nullptr) return "";
  // The raylet's word is about a shape, and may be about other requests of that shape.
  const bool is_anothers = std::ranges::any_of(waiters(snapshot), [&](const Waiter& other) {
    return other.group == nullptr && other.bundles[0].resources == waiter.bundles[0].resources &&
           !why_unplaceable(other.bundles, "", nodes).empty();
  });
  return is_anothers ? "" : "nodes have the resources, but none satisfies its scheduling strategy";
}

bool lost_node_would_fit(const Snapshot& snapshot, const Waiter& waiter, std::vector<Room> rooms) {
  const std::size_t live = rooms.size();
  for (const auto& [id, node] : snapshot.nodes) {
    if (died_unexpectedly(node)) rooms.push_back({id, node.total, &node.labels});
  }
  return rooms.size() > live && why_unplaceable(waiter.bundles, waiter.strategy(), rooms).empty();
}

// Rewrites `why` where the autoscaler has a say. Returns whether a node may still come.
bool autoscaler_may_help(const Snapshot& snapshot, const Waiter& waiter, std::string& why) {
  const AutoscalerFact& autoscaler = snapshot.autoscaler;
  const bool has_refused = std::ranges::any_of(waiter.bundles, [&](const Request& bundle) {
    return std::ranges::count(autoscaler.refused, bundle.resources) > 0;
  });
  const bool is_patient =
      autoscaler.launching > 0 || waiter.since_ms > snapshot.now_ms - kAutoscalerPatienceMs;
  if (!autoscaler.node_types.empty()) {
    std::vector<Room> rooms = whole_nodes(snapshot);
    for (const auto& [name, resources] : autoscaler.node_types)
      rooms.insert(rooms.end(), std::min<std::size_t>(waiter.bundles.size(), 1000),
                   {name, resources});
    if (const std::string reason = why_unplaceable(waiter.bundles, waiter.strategy(), rooms);
        !reason.empty()) {
      why = reason + ", not even among the autoscaler's node types";
      return false;
    }
  } else if (autoscaler.launching == 0 &&
             std::ranges::none_of(snapshot.nodes, [](const auto& node) {
               return node.second.labels.contains("ray.io/node-group");
             })) {
    return false;
  }
  if (!has_refused && is_patient) return true;
  why += has_refused ? ", and the autoscaler can add no node that would"
                     : ", and no autoscaler has begun to add one";
  return false;
}

void add_what_waits_on(const Snapshot& snapshot, const std::vector<Waiter>& blocked,
                       Finding& finding) {
  std::set<std::string> ids;
  for (const Waiter& waiter : blocked)
    ids.insert(waiter.group != nullptr ? waiter.group->id
                                       : (waiter.actor != nullptr ? waiter.actor->id : "none"));
  std::map<std::string, std::int64_t> behind;
  for (const TaskFact& task : snapshot.waiting) {
    if (ids.contains(task.group_id) || (task.type == "ACTOR_TASK" && ids.contains(task.actor_id)))
      behind[task.name] += task.count;
  }
  if (!behind.empty()) finding.evidence.push_back("Waiting behind it: " + most_frequent(behind));
}

}  // namespace

Findings infeasible_request(const Snapshot& snapshot) {
  Findings findings;
  const std::vector<Room> nodes = whole_nodes(snapshot);
  for (const std::vector<Waiter>& same : alike(waiters(snapshot))) {
    const Waiter& first = same.front();
    if (!first.inside_group.empty()) continue;
    std::string why = why_no_node_fits(snapshot, first, nodes);
    if (why.empty() || lost_node_would_fit(snapshot, first, nodes)) continue;
    Finding& finding = findings.emplace_back();
    if (autoscaler_may_help(snapshot, first, why)) {
      finding.severity = Severity::Info;
      finding.summary =
          fmt::format("{} must wait for the autoscaler to add a node, as {}.", mention(same), why);
      finding.remedy = "If none comes, see `rayscope logs raw monitor.log`.";
    } else {
      finding.severity = Severity::Error;
      finding.summary = fmt::format("{} can never be placed: {}.", mention(same), why);
      finding.remedy =
          "Correct the request, or add a node that fits it. `rayscope list nodes --columns "
          "id,resources,labels` shows what there is.";
    }
    finding.evidence = {fmt::format("Asks for {}, and has waited {}.", first.needs(),
                                    time_between(first.since_ms, snapshot.now_ms))};
    add_what_waits_on(snapshot, same, finding);
    add_waiters(finding, same);
  }

  const auto by_reason = [](const auto&, const std::string& job_id, const std::string& message) {
    return job_id + first_sentence(message).substr(0, 60);
  };
  for (const auto& [key, victims] : victims_of(snapshot, Cause::Unschedulable, by_reason)) {
    const std::string& message = victims.actors.empty() ? victims.tasks.back()->error_message
                                                        : victims.actors.back()->death_message;
    Finding& finding = findings.emplace_back(Finding{
        .severity = victims.severity(Severity::Error, snapshot),
        .summary =
            fmt::format("Ray gave up on {}: its node affinity or placement group can never be met.",
                        victims.mention()),
        .evidence = last_lines(message, 3),
        .remedy = "Name a live node that has the resources, or make the affinity soft."});
    victims.add_to(finding);
  }
  return findings;
}

}  // namespace rayscope
