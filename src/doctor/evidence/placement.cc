#include "doctor/evidence/placement.h"

#include <cmath>

#include "base/text.h"
#include "doctor/finding.h"

namespace rayscope {
namespace {

constexpr double kTolerance = 1e-5;

double amount_in(const Amounts& amounts, const std::string& name) {
  const auto found = amounts.find(name);
  return found != amounts.end() ? found->second : 0;
}

std::string format_selector(const Labels& selector) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : selector) parts.push_back(fmt::format("{}={}", key, value));
  return join(parts, ", ");
}

std::string typo_hint(std::string_view word, const std::set<std::string>& known) {
  const std::vector<std::string_view> candidates(known.begin(), known.end());
  const auto near = nearest(word, candidates);
  return near && *near != word ? fmt::format(" (did you mean {}?)", quote(*near)) : "";
}

std::string why_no_labels_match(const Labels& selector, const std::vector<Capacity>& capacities) {
  for (const auto& [key, wanted] : selector) {
    std::set<std::string> keys;
    std::set<std::string> values;
    bool is_met = false;
    for (const Capacity& capacity : capacities) {
      is_met = is_met || capacity.labels == nullptr ||
               selector_accepts({{key, wanted}}, *capacity.labels);
      for (const auto& [name, value] : capacity.labels != nullptr ? *capacity.labels : Labels())
        (name == key ? values : keys).insert(name == key ? value : name);
    }
    if (is_met) continue;
    if (key == "ray.io/node-id")
      return fmt::format("its node affinity names {}, which is no live node", wanted);
    if (values.empty())
      return fmt::format("no node has the label {}{}", quote(key), typo_hint(key, keys));
    return fmt::format("no node has the label {}={}{}", key, wanted, typo_hint(wanted, values));
  }
  return fmt::format("no one node has all of the labels {}", format_selector(selector));
}

std::string why_none_fits(const Request& request, const std::vector<Capacity>& capacities) {
  if (capacities.empty()) return "there is no live node";
  std::vector<Capacity> eligible = capacities;
  std::erase_if(eligible,
                [&](const Capacity& capacity) { return !fits({{}, request.selector}, capacity); });
  if (eligible.empty()) return why_no_labels_match(request.selector, capacities);
  const std::string node =
      request.selector.empty() ? "node" : "node with " + format_selector(request.selector);
  for (const auto& [name, wanted] : request.resources) {
    double most = 0;
    double sum = 0;
    std::set<std::string> names = {"CPU", "GPU"};
    for (const Capacity& capacity : eligible) {
      most = std::max(most, amount_in(capacity.resources, name));
      sum += amount_in(capacity.resources, name);
      for (const auto& [known, amount] : capacity.resources) names.insert(known);
    }
    if (most + kTolerance >= wanted) continue;
    if (most == 0)
      return fmt::format("no {} has any {}{}", node, name,
                         names.contains(name) ? "" : typo_hint(name, names));
    return fmt::format(
        "no {} has more than {} {}{}", node, format_amount(name, most), name,
        sum + kTolerance >= wanted
            ? fmt::format(", and the {} in all are split across nodes", format_amount(name, sum))
            : "");
  }
  return fmt::format("no one {} has all of {}", node, format_amounts(request.resources));
}

std::int64_t times_it_fits(const Request& request, const Capacity& capacity, std::int64_t most) {
  if (!fits(request, capacity)) return 0;
  for (const auto& [name, wanted] : request.resources) {
    if (wanted > 0)
      most = std::min(most, static_cast<std::int64_t>(std::min(
                                1e9, (amount_in(capacity.resources, name) + kTolerance) / wanted)));
  }
  return most;
}

bool outlives_its_job(const Snapshot& snapshot, const std::string& job_id, std::int64_t since_ms) {
  const JobFact* job = snapshot.job(job_id);
  return job == nullptr || job->is_live() || since_ms > job->end_ms;
}

}  // namespace

bool selector_accepts(const Labels& selector, const Labels& labels) {
  return std::ranges::all_of(selector, [&](const auto& term) {
    std::string_view wanted = term.second;
    const bool negated = wanted.starts_with('!');
    if (negated) wanted.remove_prefix(1);
    const bool is_list = wanted.starts_with("in(") && wanted.ends_with(')');
    const auto values =
        is_list ? split(wanted.substr(3, wanted.size() - 4), ',') : std::vector{wanted};
    const auto label = labels.find(term.first);
    return negated !=
           (label != labels.end() && std::ranges::count(values, label->second, trim) > 0);
  });
}

bool fits(const Request& request, const Capacity& capacity) {
  return (capacity.labels == nullptr || selector_accepts(request.selector, *capacity.labels)) &&
         std::ranges::all_of(request.resources, [&](const auto& need) {
           return amount_in(capacity.resources, need.first) + kTolerance >= need.second;
         });
}

std::string why_unplaceable(const std::vector<Request>& bundles, std::string_view strategy,
                            const std::vector<Capacity>& capacities) {
  const auto fits_somewhere = [&](const Request& request) {
    return std::ranges::any_of(capacities, std::bind_front(fits, std::cref(request)));
  };
  std::vector<Request> shapes;
  Request sum;
  for (const Request& bundle : bundles) {
    for (const auto& [name, amount] : bundle.resources) sum.resources[name] += amount;
    if (std::ranges::count(shapes, bundle) == 0) shapes.push_back(bundle);
  }
  for (const Request& shape : shapes) {
    if (!fits_somewhere(shape)) return why_none_fits(shape, capacities);
  }
  if (bundles.size() < 2) return "";
  if (strategy == "STRICT_PACK" && !fits_somewhere(sum)) {
    return fmt::format("STRICT_PACK needs {} on one node, and {}", format_amounts(sum.resources),
                       why_none_fits(sum, capacities));
  }
  const bool one_each = strategy == "STRICT_SPREAD";
  const auto usable = std::ranges::count_if(capacities, [&](const Capacity& capacity) {
    return std::ranges::any_of(shapes, [&](const Request& shape) { return fits(shape, capacity); });
  });
  if (one_each && usable < std::ssize(bundles))
    return fmt::format("STRICT_SPREAD needs {} different nodes, and only {} can take a bundle",
                       bundles.size(), usable);
  for (const auto& [name, wanted] : sum.resources) {
    double total = 0;
    for (const Capacity& capacity : capacities) total += amount_in(capacity.resources, name);
    if (total + kTolerance < wanted)
      return fmt::format("its bundles need {} {} in all, and there are {}",
                         format_amount(name, wanted), name, format_amount(name, total));
  }
  for (const Request& shape : shapes) {
    const std::int64_t wanted = std::ranges::count(bundles, shape);
    std::int64_t places = 0;
    for (const Capacity& capacity : capacities)
      places += times_it_fits(shape, capacity, one_each ? 1 : wanted);
    if (places < wanted)
      return fmt::format(
          "only {} of its {} bundles of {} fit, as the resources are split across nodes", places,
          wanted, format_amounts(shape.resources));
  }
  return "";
}

std::vector<Capacity> node_capacities(const Snapshot& snapshot) {
  std::vector<Capacity> capacities;
  for (const auto& [id, node] : snapshot.nodes) {
    if (node.alive) capacities.push_back({id, node.total, &node.labels});
  }
  return capacities;
}

std::string Waiter::needs() const {
  std::map<std::string, std::int64_t> counts;
  for (const Request& bundle : bundles) {
    ++counts[format_amounts(bundle.resources) +
             (bundle.selector.empty() ? "" : " with " + format_selector(bundle.selector))];
  }
  if (group == nullptr) return counts.begin()->first;
  std::vector<std::string> parts;
  for (const auto& [shape, times] : counts) parts.push_back(fmt::format("{} * {}", shape, times));
  return fmt::format("{}, {}", join(parts, " + "), group->strategy);
}

std::vector<Waiter> waiters(const Snapshot& snapshot) {
  std::vector<Waiter> found;
  std::map<std::string, const TaskFact*> constructors;
  for (const TaskFact& task : snapshot.waiting) {
    if (task.type == "ACTOR_CREATION_TASK") constructors[task.actor_id] = &task;
    if (task.type != "NORMAL_TASK" || task.state != "PENDING_NODE_ASSIGNMENT" ||
        !outlives_its_job(snapshot, task.job_id, task.created_ms))
      continue;
    found.push_back({.task = &task,
                     .bundles = {task.request},
                     .inside_group = task.group_id,
                     .since_ms = task.created_ms,
                     .count = task.count});
  }
  std::set<std::string> placed;
  for (const Holder& holder : snapshot.usage.holders) placed.insert(holder.actor_id);
  for (const TaskFact& task : snapshot.running) placed.insert(task.actor_id);
  for (const auto& [id, actor] : snapshot.actors) {
    if ((actor.state != "PENDING_CREATION" && actor.state != "RESTARTING") || placed.contains(id))
      continue;
    const TaskFact* constructor = constructors[id];
    const std::int64_t known_ms = std::max(actor.start_ms, actor.requested_ms);
    const std::int64_t since_ms = constructor != nullptr
                                      ? constructor->created_ms
                                      : (known_ms != 0 ? known_ms : snapshot.now_ms);
    found.push_back({constructor, &actor, nullptr, {actor.request}, actor.group_id, since_ms});
  }
  for (const auto& [id, group] : snapshot.groups) {
    if (group.state != "CREATED" && !group.unplaced.empty())
      found.push_back({.group = &group, .bundles = group.unplaced, .since_ms = group.created_ms});
  }
  return found;
}

std::vector<std::vector<Waiter>> group_waiters(const std::vector<Waiter>& all) {
  std::map<std::string, std::vector<Waiter>> by_need;
  for (const Waiter& waiter : all)
    by_need[waiter.job_id() + waiter.inside_group + waiter.needs()].push_back(waiter);
  std::vector<std::vector<Waiter>> sets;
  for (auto& [need, same] : by_need)
    std::ranges::stable_sort(sets.emplace_back(std::move(same)), {}, &Waiter::since_ms);
  return sets;
}

std::string mention(const std::vector<Waiter>& waiters) {
  const Waiter& first = waiters.front();
  if (waiters.size() == 1 && first.count == 1) {
    return first.group != nullptr
               ? mention(*first.group)
               : (first.actor != nullptr ? mention(*first.actor) : mention(*first.task));
  }
  if (first.group != nullptr) return count_of(std::ssize(waiters), "placement group");
  std::map<std::string, std::int64_t> names;
  std::int64_t actors = 0;
  std::int64_t all = 0;
  for (const Waiter& waiter : waiters) {
    names[waiter.actor != nullptr ? waiter.actor->label() : waiter.task->label()] += waiter.count;
    actors += waiter.actor != nullptr ? 1 : 0;
    all += waiter.count;
  }
  const std::string what =
      count_of(all, actors == 0 ? "task" : (actors == all ? "actor" : "request"));
  return names.size() == 1 ? fmt::format("{} of {}", what, names.begin()->first)
                           : fmt::format("{} ({})", what, most_frequent(names));
}

void add_waiters(Finding& finding, const std::vector<Waiter>& waiters) {
  for (const Waiter& waiter : waiters) {
    if (waiter.group != nullptr) finding.add(*waiter.group);
    if (waiter.actor != nullptr) finding.add(*waiter.actor);
    if (waiter.actor == nullptr && waiter.task != nullptr) finding.add(*waiter.task);
    finding.weight += waiter.count;
  }
}

}  // namespace rayscope
