#include "state/usage.h"

#include <re2/re2.h>

#include <cmath>

#include "base/text.h"
#include "base/units.h"
#include "state/state_service.h"

namespace rayscope {
namespace {

struct ResourceName {
  std::string plain;
  std::string bundle;
  std::string group_id;
};

ResourceName parse_name(const std::string& name) {
  static const RE2 kInGroup("(.+?)_group_(?:([0-9]+)_)?([0-9a-f]{36})");
  ResourceName parsed;
  if (!RE2::FullMatch(name, kInGroup, &parsed.plain, &parsed.bundle, &parsed.group_id))
    parsed = {name};
  return parsed;
}

// Ray counts resources in ten-thousandths, so this removes floating-point noise.
double rounded(double amount) {
  return std::round(amount * 1e4) / 1e4;
}

void add(ResourceUse& sum, const ResourceUse& part) {
  sum = {rounded(sum.total + part.total), rounded(sum.used + part.used),
         rounded(sum.reserved + part.reserved), rounded(sum.idle + part.idle)};
}

void add_resources(Usage& usage, NodeUse& node, const Amounts& total, Amounts available) {
  for (const auto& [full_name, amount] : total) {
    const ResourceName name = parse_name(full_name);
    if (!name.bundle.empty() || (name.plain == "bundle" && !name.group_id.empty())) continue;
    const double free = available[full_name];
    if (name.group_id.empty()) {
      add(node.resources[name.plain], {.total = amount, .used = amount - free});
      continue;
    }
    // Ray counts a whole reservation as used under the plain name, so the idle part is subtracted.
    add(node.resources[name.plain], {.used = -free, .reserved = amount, .idle = free});
    auto group = std::ranges::find(usage.reservations, name.group_id, &Reservation::id);
    if (group == usage.reservations.end())
      group = usage.reservations.insert(group, {name.group_id});
    add(group->resources[name.plain], {amount, amount - free, amount, free});
  }
  // Every node has a resource named after its address, for pinning work. It is shown only if used.
  std::erase_if(node.resources, [](const auto& entry) {
    return entry.first.starts_with("node:") && entry.second.used == 0 && entry.second.reserved == 0;
  });
}

void add_demand(Usage& usage, const Json& waiting) {
  Demand demand{.count = integer_of(member(waiting, "count")).value_or(0),
                .infeasible = member(waiting, "infeasible") == true};
  demand.resources =
      without_group_names(amounts_in(member(waiting, "resources")), demand.placement_group_id);
  const auto same = std::ranges::find_if(usage.demand, [&](const Demand& other) {
    return std::tie(other.resources, other.infeasible, other.placement_group_id) ==
           std::tie(demand.resources, demand.infeasible, demand.placement_group_id);
  });
  if (same != usage.demand.end()) {
    same->count += demand.count;
  } else if (demand.count > 0) {
    usage.demand.push_back(std::move(demand));
  }
}

void name_holders(StateView& view, Usage& usage) {
  std::map<std::string, std::string> classes;
  for (const Record& actor :
       view.oldest(with_liveness(Resource::Actors, true), {"actor_id", "class_name"})) {
    classes[actor.text("actor_id")] = actor.text("class_name");
  }
  std::map<std::string, std::pair<std::string, std::string>> tasks;
  const ResourceSpec& spec = spec_of(Resource::Tasks);
  Selection started{&spec,
                    {{&spec.column("last_state"),
                      Operator::Equal,
                      {"SUBMITTED_TO_WORKER", "GETTING_AND_PINNING_ARGS", "RUNNING"}}}};
  for (const Record& task : view.oldest(started.where("type", Operator::Equal, "NORMAL_TASK"),
                                        {"worker_id", "task_id", "name"})) {
    tasks[task.text("worker_id")] = {task.text("task_id"), task.text("name")};
  }
  for (Holder& holder : usage.holders) {
    if (holder.actor_id.empty()) std::tie(holder.task_id, holder.name) = tasks[holder.worker_id];
    if (!holder.actor_id.empty()) holder.name = classes[holder.actor_id];
    if (holder.name.empty())
      holder.name = holder.actor_id.empty() ? "(a task not yet reported)" : "(a new actor)";
  }
}

void add_groups(StateView& view, Usage& usage) {
  const Selection live = with_liveness(Resource::PlacementGroups, true);
  for (const Record& group :
       view.oldest(live, {"placement_group_id", "name", "last_state", "strategy", "bundles"})) {
    PendingGroup pending{group.text("placement_group_id"), group.text("name"),
                         group.text("strategy")};
    const auto reserved = std::ranges::find(usage.reservations, pending.id, &Reservation::id);
    if (reserved != usage.reservations.end()) reserved->name = pending.name;
    const Json bundles = group.json("bundles");
    for (const Json& bundle : elements(bundles)) {
      if (text_of(member(bundle, "node_id")).empty())
        pending.bundles.push_back(amounts_in(member(bundle, "unit_resources")));
    }
    if (group.text("last_state") != "CREATED" && !pending.bundles.empty())
      usage.pending_groups.push_back(std::move(pending));
  }
}

void add_node_usage(Usage& usage, const Record& record, const std::string& ip) {
  NodeUse node{record.text("node_id"), ip};
  add_resources(usage, node, amounts_in(record.json("total")),
                amounts_in(record.json("available")));
  for (const auto& [name, use] : node.resources) add(usage.resources[name], use);
  node.store = {record.integer("store_used"), record.integer("store_capacity"),
                record.integer("store_on_disk"), record.integer("spilled_bytes"),
                record.integer("spilled_objects")};
  for (const auto part :
       {&ObjectStoreUse::used, &ObjectStoreUse::capacity, &ObjectStoreUse::on_disk,
        &ObjectStoreUse::spilled_bytes, &ObjectStoreUse::spilled_objects}) {
    usage.store.*part += node.store.*part;
  }
  const Json demand = record.json("demand");
  for (const Json& waiting : elements(demand)) add_demand(usage, waiting);
  const Json holders = record.json("holders");
  for (const Json& worker : elements(holders)) {
    Holder holder{.node_id = node.id,
                  .worker_id = std::string(text_of(member(worker, "worker_id"))),
                  .actor_id = std::string(text_of(member(worker, "actor_id")))};
    holder.resources =
        without_group_names(amounts_in(member(worker, "resources")), holder.placement_group_id);
    holder.executed_tasks = integer_of(member(worker, "executed_tasks")).value_or(0);
    if (!holder.resources.empty()) usage.holders.push_back(std::move(holder));
  }
  usage.nodes.push_back(std::move(node));
}

}  // namespace

Usage StateView::usage(Notes& notes) {
  Usage usage;
  std::map<std::string, std::string> ips;
  for (const Record& node : oldest({&spec_of(Resource::Nodes)}, {"node_id", "node_ip"}))
    ips[node.text("node_id")] = node.text("node_ip");
  for (const Record& node :
       oldest({&spec_of(Resource::NodeUsage)},
              {"node_id", "total", "available", "demand", "holders", "store_used", "store_capacity",
               "store_on_disk", "spilled_bytes", "spilled_objects"})) {
    const std::string id = node.text("node_id");
    if (std::ranges::count(notes.silent_nodes, id) > 0) continue;
    add_node_usage(usage, node, ips[id]);
    if (!node.has("holders"))
      notes.unreachable.push_back(
          fmt::format("a worker on node {} did not answer, so that node's holders and object store "
                      "are missing.",
                      id));
  }
  name_holders(*this, usage);
  add_groups(*this, usage);
  return usage;
}

Result<Answer<Usage>> StateService::usage(Deadline deadline) {
  Answer<Usage> answer;
  TRY_ASSIGN(answer.notes,
             refresh({Resource::NodeUsage, Resource::Actors, Resource::PlacementGroups}, deadline));
  TRY(read(std::max(deadline, after(1s)),
           [&](StateView& view) { answer.content = view.usage(answer.notes); }));
  return answer;
}

Amounts amounts_in(const Json& object) {
  Amounts amounts;
  for (const auto& entry : members(object))
    amounts[entry.key()] = number_of(entry.value()).value_or(0);
  return amounts;
}

std::string format_amount(std::string_view resource, double amount) {
  return resource == "memory" || resource == "object_store_memory"
             ? format_size(amount)
             : fmt::format("{}", rounded(amount));
}

std::string format_amounts(const Amounts& amounts) {
  std::vector<std::string> parts;
  for (const auto& [name, amount] : amounts)
    parts.push_back(fmt::format("{}: {}", name, format_amount(name, amount)));
  return fmt::format("{{{}}}", join(parts, ", "));
}

Amounts without_group_names(const Amounts& amounts, std::string& group_id) {
  Amounts plain;
  for (const auto& [full_name, amount] : amounts) {
    const ResourceName name = parse_name(full_name);
    if (!name.group_id.empty()) group_id = name.group_id;
    if (amount <= 0 || (name.plain == "bundle" && !name.group_id.empty())) continue;
    plain[name.plain] = std::max(plain[name.plain], rounded(amount));
  }
  return plain;
}

}  // namespace rayscope
