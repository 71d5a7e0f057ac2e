#include "state/summary.h"

#include <algorithm>
#include <unordered_map>

#include "base/units.h"

namespace rayscope {
namespace {

// The most combinations of the key and the tallied columns that are read. Only tasks that each have
// a name of their own are likely to reach it.
constexpr std::int64_t kMaxCombinations = 200'000;

std::string label(const Column& column, const Value& value) {
  if (const auto* real = std::get_if<double>(&value)) return fmt::format("{}", *real);
  const auto number = integer_in(value);
  if (!number) return std::string(text_in(value));
  if (column.type == ColumnType::Bool) return *number != 0 ? "true" : "false";
  return std::to_string(*number);
}

std::vector<const Column*> tallied_columns(const ResourceSpec& spec) {
  if (spec.resource == Resource::Tasks) return columns_named(spec, {"state", "type"});
  if (spec.resource == Resource::Objects) {
    return columns_named(spec,
                         {"task_status", "reference_type", "attempt_number", "worker_id", "ip"});
  }
  return columns_named(spec, {spec.state_column});
}

// `part` is one combination of the values of `columns`, which include the tallied ones.
void add(SummaryGroup& group, const ResourceSpec& spec, const std::vector<const Column*>& columns,
         const Group& part) {
  const auto value_of = [&](std::string_view name) {
    const auto column = std::ranges::find(columns, name, &Column::name);
    return label(**column, part.key[column - columns.begin()]);
  };
  group.count += part.count;
  group.bytes += part.sum;
  if (spec.resource == Resource::Tasks) {
    group.states[value_of("state")] += part.count;
    group.types[value_of("type")] += part.count;
  } else if (spec.resource == Resource::Objects) {
    group.states[value_of("task_status")] += part.count;
    group.types[value_of("reference_type")] += part.count;
    group.attempts[value_of("attempt_number")] += part.count;
    group.workers.insert(value_of("worker_id"));
    group.nodes.insert(value_of("ip"));
  } else {
    group.states[value_of(spec.state_column)] += part.count;
  }
}

}  // namespace

Summary summarize(Reader& reader, const Selection& selection, const Column& by, Notes& notes) {
  const ResourceSpec& spec = *selection.spec;
  const std::vector<const Column*> tallied = tallied_columns(spec);
  const Column* size = spec.find("object_size");
  std::vector<const Column*> columns = tallied;
  columns.push_back(&by);

  Summary summary{.spec = &spec, .by = &by};
  std::unordered_map<std::string, std::size_t> places;
  const std::vector<Group> parts = reader.group(selection, columns, size, kMaxCombinations);
  for (const Group& part : parts) {
    const auto [place, is_new] =
        places.try_emplace(label(by, part.key.back()), summary.groups.size());
    if (is_new) summary.groups.push_back({.key = place->first});
    add(summary.groups[place->second], spec, tallied, part);
  }
  const bool overflowed = std::ssize(parts) == kMaxCombinations;
  for (const Group& part :
       overflowed ? reader.group(selection, tallied, size, kMaxCombinations) : parts) {
    add(summary.all, spec, tallied, part);
  }
  std::ranges::sort(summary.groups, [](const SummaryGroup& a, const SummaryGroup& b) {
    return std::tie(b.count, a.key) < std::tie(a.count, b.key);
  });
  if (overflowed || std::ssize(summary.groups) > kMaxPageRows) {
    summary.groups.resize(std::min<std::size_t>(summary.groups.size(), kMaxPageRows));
    notes.warnings.push_back(fmt::format(
        "{} has too many values: only the {} largest groups are shown. The totals count all.",
        by.name, format_count(std::ssize(summary.groups))));
  }
  return summary;
}

void add_task_times(Reader& reader, const Selection& tasks, Summary& summary) {
  std::unordered_map<std::string_view, TaskTimes*> by_key;
  for (SummaryGroup& group : summary.groups) by_key[group.key] = &group.times.emplace();
  TaskTimes& all = summary.all.times.emplace();
  // The groups that are not shown go straight into the total.
  reader.add_times(tasks, *summary.by, [&](const Value& key) -> TaskTimes& {
    const auto shown = by_key.find(label(*summary.by, key));
    return shown != by_key.end() ? *shown->second : all;
  });
  for (const SummaryGroup& group : summary.groups) all.add(*group.times);
}

void add_earlier_attempts(Reader& reader, Selection tasks, Summary& summary) {
  std::unordered_map<std::string_view, Tally*> by_key;
  for (SummaryGroup& group : summary.groups) by_key[group.key] = &group.superseded.emplace();
  Tally& all = summary.all.superseded.emplace();
  const Column& state = tasks.spec->column("state");
  for (const Group& part : reader.group(tasks.where("superseded", Operator::Equal, 1),
                                        {&state, summary.by}, nullptr, kMaxCombinations)) {
    const std::string name = label(state, part.key.front());
    all[name] += part.count;
    if (const auto shown = by_key.find(label(*summary.by, part.key.back())); shown != by_key.end())
      (*shown->second)[name] += part.count;
  }
}

}  // namespace rayscope
