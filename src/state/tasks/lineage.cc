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

// Like records(), but holds only one row at a time.
void scan_records(Reader& reader, const Selection& selection,
                  const std::vector<std::string_view>& names,
                  const std::function<void(const Record&)>& visit) {
  const auto columns =
      std::make_shared<const std::vector<const Column*>>(columns_named(*selection.spec, names));
  reader.scan(selection, *columns, [&](Row& row) {
    visit({columns, std::move(row)});
    return true;
  });
}

// Puts each task and actor under its creator. An actor's calls go under the actor.
class Family {
 public:
  Family(Reader& reader, const Selection& tasks, SummaryGroup& all) {
    scan_records(
        reader, tasks,
        {"task_id", "name", "type", "state", "parent_task_id", "actor_id", "creation_time_ms"},
        [&](const Record& attempt) { add_attempt(attempt, all); });
    scan_records(reader, {&spec_of(Resource::Actors)}, {"actor_id", "repr_name", "class_name"},
                 [&](const Record& actor) { rename_actor(actor); });
    // A member whose parent was evicted or filtered out becomes a root, so that it is still shown.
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

  void add_attempt(const Record& attempt, SummaryGroup& all) {
    const auto text = [&](std::string_view column) { return text_in(attempt.value(column)); };
    const std::string_view name = text("name");
    const std::string_view type = text("type");
    const std::string_view actor_id = text("actor_id");
    const Value& created = attempt.value("creation_time_ms");
    Member& task = member(text("task_id"), name, type, created);
    task.states.emplace_back(text("state"));
    ++all.count;
    ++all.types[std::string(type)];
    ++all.states[task.states.back()];
    task.parent = actor_id.empty() ? text("parent_task_id") : actor_id;
    if (actor_id.empty()) return;
    Member& actor = member(actor_id, name.substr(0, name.find('.')), "ACTOR", created);
    if (type == "ACTOR_CREATION_TASK") actor.parent = text("parent_task_id");
  }

  void rename_actor(const Record& actor) {
    const auto found = members_.find(actor.text("actor_id"));
    if (found == members_.end()) return;
    const std::string repr_name = actor.text("repr_name");
    found->second.name = repr_name.empty() ? actor.text("class_name") : repr_name;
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

// Sorts running work first, then pending, then failed, and then by age.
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
    // Siblings are added before any of their children, so that kMaxNodes cuts off descendants
    // first.
    for (const auto& [name, same_name] : by_name) {
      if (has_room(depth)) nodes.push_back(total(same_name));
    }
    for (LineageNode& node : nodes) add_children(node, by_name[node.name], depth + 1);
    std::ranges::stable_sort(nodes, {}, rank);
    return nodes;
  }

  bool trimmed() const { return trimmed_; }

 private:
  bool has_room(std::size_t depth) {
    const bool fits = depth < kMaxDepth && ++nodes_ <= kMaxNodes;
    trimmed_ = trimmed_ || !fits;
    return fits;
  }

  static LineageNode total(const Members& same_name) {
    LineageNode node{.name = same_name[0]->name,
                     .type = same_name[0]->type,
                     .id = same_name.size() == 1 ? same_name[0]->id : "",
                     .instances = std::ssize(same_name)};
    for (Members pending = same_name; !pending.empty();) {
      const Member* member = pending.back();
      pending.pop_back();
      for (const std::string& state : member->states) ++node.states[state];
      if (member->time_ms && (!node.first_time_ms || member->time_ms < node.first_time_ms))
        node.first_time_ms = member->time_ms;
      pending.insert(pending.end(), member->children.begin(), member->children.end());
    }
    return node;
  }

  void add_children(LineageNode& node, const Members& same_name, std::size_t depth) {
    if (shape_ == LineageShape::Merged || same_name.size() == 1) {
      Members children;
      for (const Member* member : same_name)
        children.insert(children.end(), member->children.begin(), member->children.end());
      node.children = build(children, depth);
      return;
    }
    node.type = "GROUP";
    for (const Member* member : same_name) {
      if (!has_room(depth - 1)) break;
      add_children(node.children.emplace_back(total({member})), {member}, depth);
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
