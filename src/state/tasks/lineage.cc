#include "state/tasks/lineage.h"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "base/units.h"

namespace rayscope {
namespace {

// JSON readers limit nesting, and a recursive task may go thousands deep.
constexpr std::size_t kMaxDepth = 24;
constexpr std::int64_t kMaxNodes = 20'000;

struct Member {
  std::string id;
  std::string name;
  std::string type;
  std::string parent;
  std::optional<std::int64_t> time_ms;
  std::vector<std::string> states;  // one for each attempt
  std::vector<const Member*> children;
};

using Members = std::vector<const Member*>;

// Tasks and actors, each under what made it. An actor stands between its creator and its calls.
class Family {
 public:
  Family(Reader& reader, const Selection& tasks, SummaryGroup& all) {
    const auto columns = columns_named(
        *tasks.spec,
        {"task_id", "name", "type", "state", "parent_task_id", "actor_id", "creation_time_ms"});
    reader.scan(tasks, columns, [&](const Row& row) {
      add_attempt(row);
      ++all.count;
      ++all.types[std::string(text_in(row[2]))];
      ++all.states[std::string(text_in(row[3]))];
      return true;
    });
    const ResourceSpec& actors = spec_of(Resource::Actors);
    reader.scan({&actors}, columns_named(actors, {"actor_id", "repr_name", "class_name"}),
                [&](const Row& row) {
                  const auto actor = members_.find(std::string(text_in(row[0])));
                  if (actor != members_.end())
                    actor->second.name = text_in(row[text_in(row[1]).empty() ? 2 : 1]);
                  return true;
                });
    // What has lost its parent, to eviction or to a filter, goes to the top instead of missing.
    for (const Member* member : in_order_) {
      const auto parent = members_.find(member->parent);
      (parent != members_.end() ? parent->second.children : roots_).push_back(member);
    }
  }

  const Members& roots() const { return roots_; }

 private:
  Member& member(std::string_view id, std::string_view name, std::string_view type,
                 const Value& time) {
    const auto [entry, is_new] = members_.try_emplace(std::string(id));
    if (is_new) {
      entry->second = {.id = entry->first,
                       .name = std::string(name),
                       .type = std::string(type),
                       .time_ms = integer_in(time)};
      in_order_.push_back(&entry->second);
    }
    return entry->second;
  }

  void add_attempt(const Row& row) {
    const std::string_view name = text_in(row[1]);
    const std::string_view type = text_in(row[2]);
    const std::string_view actor_id = text_in(row[5]);
    Member& task = member(text_in(row[0]), name, type, row[6]);
    task.states.emplace_back(text_in(row[3]));
    task.parent = actor_id.empty() ? text_in(row[4]) : actor_id;
    if (actor_id.empty()) return;
    Member& actor = member(actor_id, name.substr(0, name.find('.')), "ACTOR", row[6]);
    if (type == "ACTOR_CREATION_TASK") actor.parent = text_in(row[4]);
  }

  std::unordered_map<std::string, Member> members_;
  Members in_order_;
  Members roots_;
};

std::int64_t count_states(const Tally& states, std::string_view prefix) {
  std::int64_t count = 0;
  for (const auto& [state, number] : states) count += state.starts_with(prefix) ? number : 0;
  return count;
}

// What needs attention comes first.
auto rank(const LineageNode& node) {
  return std::tuple(-count_states(node.states, "RUNNING"), -count_states(node.states, "PENDING"),
                    -count_states(node.states, "FAILED"),
                    node.first_time_ms.value_or(std::numeric_limits<std::int64_t>::max()),
                    node.type != "ACTOR_CREATION_TASK");
}

class TreeBuilder {
 public:
  explicit TreeBuilder(LineageShape shape) : shape_(shape) {}

  std::vector<LineageNode> build(const Members& siblings, std::size_t depth) {
    std::map<std::string_view, Members> by_name;
    for (const Member* sibling : siblings) by_name[sibling->name].push_back(sibling);
    std::vector<LineageNode> nodes;
    // All of a level is counted before any of it is opened, so that the bound trims the deepest.
    for (const auto& [name, alike] : by_name) {
      if (admit(depth)) nodes.push_back(total(alike));
    }
    for (LineageNode& node : nodes) open(node, by_name[node.name], depth + 1);
    std::ranges::stable_sort(nodes, {}, rank);
    return nodes;
  }

  bool trimmed() const { return trimmed_; }

 private:
  bool admit(std::size_t depth) {
    const bool fits = depth < kMaxDepth && ++nodes_ <= kMaxNodes;
    trimmed_ = trimmed_ || !fits;
    return fits;
  }

  static LineageNode total(const Members& alike) {
    LineageNode node{.name = alike[0]->name,
                     .type = alike[0]->type,
                     .id = alike.size() == 1 ? alike[0]->id : "",
                     .instances = std::ssize(alike)};
    for (Members pending = alike; !pending.empty();) {
      const Member* member = pending.back();
      pending.pop_back();
      for (const std::string& state : member->states) ++node.states[state];
      if (member->time_ms && (!node.first_time_ms || member->time_ms < node.first_time_ms))
        node.first_time_ms = member->time_ms;
      pending.insert(pending.end(), member->children.begin(), member->children.end());
    }
    return node;
  }

  void open(LineageNode& node, const Members& alike, std::size_t depth) {
    if (shape_ == LineageShape::Merged || alike.size() == 1) {
      Members children;
      for (const Member* member : alike)
        children.insert(children.end(), member->children.begin(), member->children.end());
      node.children = build(children, depth);
      return;
    }
    node.type = "GROUP";
    for (const Member* member : alike) {
      if (!admit(depth - 1)) break;
      open(node.children.emplace_back(total({member})), {member}, depth);
    }
    std::ranges::stable_sort(node.children, {}, rank);
  }

  LineageShape shape_;
  std::int64_t nodes_ = 0;
  bool trimmed_ = false;
};

}  // namespace

Lineage build_lineage(Reader& reader, const Selection& tasks, LineageShape shape, Notes& notes) {
  Lineage lineage;
  const Family family(reader, tasks, lineage.all);
  TreeBuilder builder(shape);
  lineage.roots = builder.build(family.roots(), 0);
  if (builder.trimmed()) {
    notes.warnings.push_back(
        fmt::format("The tree is cut at {} levels or {} nodes. Its counts include what is cut off.",
                    kMaxDepth, format_count(kMaxNodes)));
  }
  return lineage;
}

}  // namespace rayscope
