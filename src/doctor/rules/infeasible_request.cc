#include "doctor/evidence/blame.h"
#include "doctor/evidence/placement.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

// An autoscaler that can add a fitting node begins to do so within this time.
constexpr std::int64_t kAutoscalerGraceMs = 60'000;

bool raylet_says_infeasible(const Snapshot& snapshot, const Waiter& waiter) {
  if (waiter.group != nullptr) return waiter.group->ray_says_infeasible;
  return std::ranges::any_of(snapshot.usage.demand, [&](const Demand& demand) {
    return demand.infeasible && demand.resources == waiter.bundles[0].resources &&
           demand.placement_group_id.empty();
  });
}

// Returns "" if a live node could take the waiter.
std::string why_no_node_fits(const Snapshot& snapshot, const Waiter& waiter,
                             const std::vector<Capacity>& nodes) {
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
  // The raylet reports a set of resources as infeasible, and may mean another request for that set.
  const bool means_another_request =
      std::ranges::any_of(waiters(snapshot), [&](const Waiter& other) {
        return other.group == nullptr &&
               other.bundles[0].resources == waiter.bundles[0].resources &&
               !why_unplaceable(other.bundles, "", nodes).empty();
      });
  return means_another_request
             ? ""
             : "nodes have the resources, but none satisfies its scheduling strategy";
}

bool lost_node_would_fit(const Snapshot& snapshot, const Waiter& waiter,
                         std::vector<Capacity> capacities) {
  const std::size_t live = capacities.size();
  for (const auto& [id, node] : snapshot.nodes) {
    if (died_unexpectedly(node)) capacities.push_back({id, node.total, &node.labels});
  }
  return capacities.size() > live &&
         why_unplaceable(waiter.bundles, waiter.strategy(), capacities).empty();
}

// Returns whether the autoscaler may still add a fitting node. If an autoscaler runs but will not,
// it updates `why` to say so.
bool autoscaler_may_help(const Snapshot& snapshot, const Waiter& waiter, std::string& why) {
  const AutoscalerFact& autoscaler = snapshot.autoscaler;
  const bool has_refused = std::ranges::any_of(waiter.bundles, [&](const Request& bundle) {
    return std::ranges::count(autoscaler.refused, bundle.resources) > 0;
  });
  const bool is_in_grace_period =
      autoscaler.launching > 0 || waiter.since_ms > snapshot.now_ms - kAutoscalerGraceMs;
  if (!autoscaler.node_types.empty()) {
    std::vector<Capacity> capacities = node_capacities(snapshot);
    for (const auto& [name, resources] : autoscaler.node_types)
      capacities.insert(capacities.end(), std::min<std::size_t>(waiter.bundles.size(), 1000),
                        {name, resources});
    if (const std::string reason = why_unplaceable(waiter.bundles, waiter.strategy(), capacities);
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
  if (!has_refused && is_in_grace_period) return true;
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
  const std::vector<Capacity> nodes = node_capacities(snapshot);
  for (const std::vector<Waiter>& same : group_waiters(waiters(snapshot))) {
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
    finding.evidence = {
        fmt::format("Asks for {}{}.", first.needs(),
                    first.since_ms < snapshot.now_ms
                        ? ", and has waited " + time_between(first.since_ms, snapshot.now_ms)
                        : "")};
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
