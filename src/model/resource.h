#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/column.h"

namespace rayscope {

// The one description of a resource. It drives the store, filters, JSON, tables, the SDK's classes
// and the reference docs.
struct ResourceSpec {
  Resource resource;
  std::string_view name;  // as in routes and tables: "placement_groups"
  std::string_view singular;
  std::string_view python_class;  // empty if the resource is only used internally
  std::string_view help;
  std::string_view id_column;                 // empty if rows have no id
  std::size_t id_length = 0;                  // in hex digits; 0 if ids are not hex
  std::vector<std::string_view> key_columns;  // together they tell rows apart
  std::string_view state_column;              // what --state filters and summaries count
  std::string_view summary_column;
  std::string_view created_column;  // the source of age_ms and of "recent first"
  std::string_view started_column;  // with ended_column, the source of duration_ms
  std::string_view ended_column;
  std::vector<std::string_view> table_columns;  // the CLI's default, most needed first
  std::vector<std::pair<std::string_view, std::string_view>> aliases;
  std::vector<Column> columns;

  // Whether users can list it.
  bool is_served() const { return !python_class.empty(); }
  // Both look up an exact name. column() throws if there is no such column, and find() returns
  // null.
  const Column& column(std::string_view column_name) const;
  const Column* find(std::string_view column_name) const;
  // Looks up a name that a user typed: in any case, as an alias, or without its _id or _ms ending.
  Result<const Column*> resolve(std::string_view typed) const;
  std::size_t index_of(const Column& column) const { return &column - columns.data(); }
};

const ResourceSpec& spec_of(Resource resource);
// The served resources come first.
std::span<const ResourceSpec> all_resources();
// The resources that users can list.
std::span<const ResourceSpec> served_resources();
// Accepts the singular or the plural, with hyphens or underscores.
Result<const ResourceSpec*> resolve_resource(std::string_view typed);

// Fills a row by column name.
class RowBuilder {
 public:
  explicit RowBuilder(Resource resource) : spec_(spec_of(resource)), row_(spec_.columns.size()) {}

  RowBuilder& set(std::string_view column, Value value);
  RowBuilder& text(std::string_view column, std::string_view bytes);
  RowBuilder& integer(std::string_view column, std::int64_t value) { return set(column, value); }
  RowBuilder& flag(std::string_view column, bool value) { return integer(column, value ? 1 : 0); }
  RowBuilder& id(std::string_view column, std::string_view bytes);
  // Ray writes 0 or -1 for a time that has not come; both leave the column null.
  RowBuilder& time(std::string_view column, std::uint64_t unix_ms);
  Row take() { return std::move(row_); }

 private:
  const ResourceSpec& spec_;
  Row row_;
  std::size_t next_ = 0;
};

// As suggest(), but a column's name also counts without an ending such as _ms, and by its aliases.
std::string suggest_column(std::string_view typed, const std::vector<std::string_view>& columns,
                           std::span<const std::pair<std::string_view, std::string_view>> aliases);

}  // namespace rayscope
