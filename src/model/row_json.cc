#include "model/row_json.h"

#include <map>

#include "model/query.h"

namespace rayscope {
namespace {

Value value_in(const Column& column, const Json& json) {
  if (column.is_json()) {
    const bool fits = column.type == ColumnType::Array ? json.is_array() : json.is_object();
    return fits ? Value(to_json(json)) : Value();
  }
  if (column.type == ColumnType::Bool)
    return json.is_bool() ? Value(std::int64_t{json.get_bool()}) : Value();
  if (column.type == ColumnType::Real) return json.is_number() ? Value(*number_of(json)) : Value();
  if (column.is_number()) return json.is_int64() ? Value(json.get_int64()) : Value();
  return json.is_string() ? Value(std::string(text_of(json))) : Value();
}

}  // namespace

void write_value(JsonWriter& out, const Column& column, const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    column.is_json() ? out.raw(*text) : out.text(*text);
  } else if (const auto number = integer_in(value)) {
    column.type == ColumnType::Bool ? out.boolean(*number != 0) : out.integer(*number);
  } else if (const auto* real = std::get_if<double>(&value)) {
    out.number(*real);
  } else {
    out.null();
  }
}

std::string rows_to_json(Resource resource, std::span<const Row> rows) {
  const std::vector<Column>& columns = spec_of(resource).columns;
  JsonWriter out;
  out.begin_array();
  for (const Row& row : rows) {
    out.begin_object();
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (row[i] != Value()) write_value(out.key(columns[i].name), columns[i], row[i]);
    }
    out.end_object();
  }
  return out.end_array().take();
}

Result<std::vector<Row>> rows_from_json(Resource resource, std::string_view text) {
  TRY_ASSIGN(const Json objects, parse_json(text));
  std::vector<Row> rows;
  for (const Json& object : elements(objects)) {
    Row& row = rows.emplace_back();
    for (const Column& column : spec_of(resource).columns)
      row.push_back(value_in(column, member(object, column.name)));
  }
  return rows;
}

Record whole_record(Resource resource, Row row) {
  static const auto kColumns = [] {
    std::map<Resource, Record::Columns> all;
    for (const ResourceSpec& spec : all_resources())
      all[spec.resource] = std::make_shared<std::vector<const Column*>>(columns_without(spec, 0));
    return all;
  }();
  return {kColumns.at(resource), std::move(row)};
}

}  // namespace rayscope
