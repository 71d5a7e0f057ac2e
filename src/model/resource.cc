#include "model/resource.h"

#include <algorithm>
#include <stdexcept>

#include "base/text.h"

namespace rayscope {
namespace {

std::string normalise(std::string_view typed) {
  return replace_all(to_lower(trim(typed)), "-", "_");
}

}  // namespace

std::string_view type_name(ColumnType type) {
  switch (type) {
    case ColumnType::Text:
      return "text";
    case ColumnType::Id:
      return "id";
    case ColumnType::Enum:
      return "enum";
    case ColumnType::Bool:
      return "bool";
    case ColumnType::Int:
      return "int";
    case ColumnType::Real:
      return "real";
    case ColumnType::Bytes:
      return "bytes";
    case ColumnType::Time:
      return "time";
    case ColumnType::Duration:
      return "duration";
    case ColumnType::Object:
      return "object";
    case ColumnType::Array:
      return "array";
  }
  throw std::logic_error("not a column type");
}

const Column* ResourceSpec::find(std::string_view column_name) const {
  for (const Column& candidate : columns) {
    if (candidate.name == column_name) return &candidate;
  }
  return nullptr;
}

const Column& ResourceSpec::column(std::string_view column_name) const {
  const Column* found = find(column_name);
  if (found == nullptr) throw std::logic_error(fmt::format("no column {}.{}", name, column_name));
  return *found;
}

Result<const Column*> ResourceSpec::resolve(std::string_view typed) const {
  const std::string wanted = normalise(typed);
  for (const std::string& spelling :
       {wanted, wanted + "_id", wanted + "_ms", wanted + "_percent", "ray_" + wanted}) {
    if (const Column* found = find(spelling)) return found;
  }
  if (wanted == "id" && !id_column.empty()) return &column(id_column);
  if ((wanted == "state" || wanted == "status") && !state_column.empty()) {
    return &column(state_column);
  }
  for (const auto& [alias, target] : aliases) {
    if (alias == wanted) return &column(target);
  }
  std::vector<std::string_view> names;
  names.reserve(columns.size());
  for (const Column& known : columns) names.push_back(known.name);
  return invalid("{} have no column {}. {}", name, quote(typed),
                 suggest_column(wanted, names, aliases));
}

std::string suggest_column(std::string_view typed, const std::vector<std::string_view>& columns,
                           std::span<const std::pair<std::string_view, std::string_view>> aliases) {
  std::vector<std::pair<std::string_view, std::string_view>> spellings;
  for (const std::string_view column : columns) spellings.emplace_back(column, column);
  for (const std::string_view column : columns) {
    for (const std::string_view ending : {"_id", "_ms", "_time_ms", "_percent"}) {
      if (column.ends_with(ending))
        spellings.emplace_back(column.substr(0, column.size() - ending.size()), column);
    }
  }
  spellings.insert(spellings.end(), aliases.begin(), aliases.end());
  const auto keys = spellings | std::views::keys;
  const auto match = nearest(typed, std::vector(keys.begin(), keys.end()));
  if (!match) return suggest(typed, columns);
  return fmt::format("Did you mean '{}'?", std::ranges::find(keys, *match).base()->second);
}

const ResourceSpec& spec_of(Resource resource) {
  const std::span specs = all_resources();
  const auto found = std::ranges::find(specs, resource, &ResourceSpec::resource);
  if (found == specs.end()) throw std::logic_error("a resource is missing from all_resources()");
  return *found;
}

std::span<const ResourceSpec> served_resources() {
  return all_resources().first(std::ranges::count_if(all_resources(), &ResourceSpec::is_served));
}

Result<const ResourceSpec*> resolve_resource(std::string_view typed) {
  std::string wanted = normalise(typed);
  if (wanted == "pg" || wanted == "pgs") wanted = "placement_groups";
  if (wanted == "event" || wanted == "events") wanted = "cluster_events";
  if (wanted == "run" || wanted == "runs") wanted = "train_runs";
  if (wanted == "app" || wanted == "apps") wanted = "applications";
  std::vector<std::string_view> names;
  for (const ResourceSpec& spec : served_resources()) {
    if (spec.name == wanted || spec.name == wanted + "s" || spec.singular == wanted) return &spec;
    names.push_back(spec.name);
  }
  return invalid("{} is not a resource. {}", quote(typed), suggest(wanted, names));
}

RowBuilder& RowBuilder::set(std::string_view column, Value value) {
  // Columns are mostly set in order, which saves the search.
  if (next_ >= row_.size() || spec_.columns[next_].name != column) {
    next_ = spec_.index_of(spec_.column(column));
  }
  row_[next_++] = std::move(value);
  return *this;
}

RowBuilder& RowBuilder::text(std::string_view column, std::string_view bytes) {
  return set(column, valid_utf8(bytes));
}

RowBuilder& RowBuilder::id(std::string_view column, std::string_view bytes) {
  return set(column, to_hex(bytes));
}

RowBuilder& RowBuilder::time(std::string_view column, std::uint64_t unix_ms) {
  const auto time = static_cast<std::int64_t>(unix_ms);
  return set(column, time > 0 ? Value(time) : Value());
}

}  // namespace rayscope
