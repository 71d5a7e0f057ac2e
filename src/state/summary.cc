#include "state/summary.h"

#include <algorithm>
#include <unordered_map>

#include "base/units.h"

namespace rayscope {
namespace {

// Before they are folded by key. Tasks that each have a name of their own can reach it.
constexpr std::int64_t kMaxCombinations = 200'000;

std::string label(const Column& column, const Value& value) {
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

void add(SummaryGroup& group, const Group& part, const std::vector<const Column*>& columns) {
  const auto at = [&](std::size_t index) { return label(*columns[index], part.key[index]); };
  group.count += part.count;
  group.bytes += part.sum;
  group.states[at(0)] += part.count;
  if (columns.size() > 1) group.types[at(1)] += part.count;
  if (columns.size() > 2) {
    group.attempts[at(2)] += part.count;
    group.workers.insert(at(3));
    group.nodes.insert(at(4));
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
    add(summary.groups[place->second], part, tallied);
  }
  const bool overflowed = std::ssize(parts) == kMaxCombinations;
  for (const Group& part :
       overflowed ? reader.group(selection, tallied, size, kMaxCombinations) : parts) {
    add(summary.all, part, tallied);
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

}  // namespace rayscope
