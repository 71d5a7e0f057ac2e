#include "cli/parquet/parquet_columns.h"

#include <cmath>

#include "base/json.h"

namespace rayscope {
namespace {

constexpr std::array<std::string_view, 11> kParquetTypeNames = {
    "text",      "bool",      "integer",  "real",     "timestamp",  "json",
    "text_list", "real_list", "text_map", "real_map", "integer_map"};

// The columns of JSON whose values all have one type, in whichever view.
constexpr std::array<ParquetColumn, 13> kRegularColumns = {{
    {"required_resources", ParquetType::RealMap},
    {"resources_total", ParquetType::RealMap},
    {"labels", ParquetType::TextMap},
    {"label_selector", ParquetType::TextMap},
    {"metadata", ParquetType::TextMap},
    {"tracebacks", ParquetType::TextMap},
    {"errors_by_type", ParquetType::IntegerMap},
    {"recent_errors", ParquetType::IntegerMap},
    {"http_statuses", ParquetType::IntegerMap},
    {"open_file_kinds", ParquetType::IntegerMap},
    {"bounds", ParquetType::RealList},
    {"buckets", ParquetType::RealList},
    {"bucket_increases", ParquetType::RealList},
}};

ParquetType parquet_type_of(const Column& column) {
  const auto* regular = std::ranges::find(kRegularColumns, column.name, &ParquetColumn::name);
  if (regular != kRegularColumns.end()) return regular->type;
  if (column.has(column_flags::kOfTexts)) return ParquetType::TextList;
  if (column.is_json()) return ParquetType::JsonText;
  if (column.type == ColumnType::Bool) return ParquetType::Bool;
  if (column.type == ColumnType::Time) return ParquetType::Timestamp;
  if (column.type == ColumnType::Real) return ParquetType::Real;
  return column.is_number() ? ParquetType::Integer : ParquetType::Text;
}

// SQLite lets a column of integers hold a fraction.
void write_rounded(JsonWriter& out, std::optional<std::int64_t> exact, std::optional<double> real) {
  if (!exact && real && std::abs(*real) < 0x1p63) exact = std::llround(*real);
  exact ? out.integer(*exact) : out.null();
}

void write_real(JsonWriter& out, std::optional<double> real) {
  if (real && std::isinf(*real)) {
    out.raw(*real > 0 ? "Infinity" : "-Infinity");
  } else {
    real ? out.number(*real) : out.null();
  }
}

void write_item(JsonWriter& out, ParquetType container, const Json& item) {
  if (container == ParquetType::IntegerMap) {
    write_rounded(out, integer_of(item), number_of(item));
  } else if (container == ParquetType::RealMap || container == ParquetType::RealList) {
    write_real(out, number_of(item));
  } else if (item.is_null()) {
    out.null();
  } else {
    item.is_string() ? out.text(text_of(item)) : out.text(to_json(item));
  }
}

void write_container(JsonWriter& out, ParquetType type, std::string_view text) {
  const Result<Json> parsed = parse_json(text);
  if (!parsed || parsed->is_null()) {
    out.null();
    return;
  }
  out.begin_array();
  if (type == ParquetType::TextList || type == ParquetType::RealList) {
    for (const Json& item : elements(*parsed)) write_item(out, type, item);
  } else {
    for (const auto& entry : members(*parsed)) {
      write_item(out.begin_object().key("key").text(entry.key()).key("value"), type, entry.value());
      out.end_object();
    }
  }
  out.end_array();
}

void write_cell(JsonWriter& out, ParquetType type, const Value& value) {
  switch (type) {
    case ParquetType::Text:
    case ParquetType::JsonText:
      out.text(text_in(value));
      break;
    case ParquetType::Bool:
      out.boolean(number_in(value).value_or(0) != 0);
      break;
    case ParquetType::Integer:
    case ParquetType::Timestamp:
      write_rounded(out, integer_in(value), number_in(value));
      break;
    case ParquetType::Real:
      write_real(out, number_in(value));
      break;
    default:
      write_container(out, type, text_in(value));
  }
}

}  // namespace

std::vector<ParquetColumn> parquet_columns(std::span<const Column> columns) {
  std::vector<ParquetColumn> typed;
  for (const Column& column : columns) typed.push_back({column.name, parquet_type_of(column)});
  return typed;
}

void write_parquet_schema(JsonWriter& out, std::span<const ParquetColumn> columns) {
  out.begin_object();
  for (const ParquetColumn& column : columns)
    out.key(column.name).text(kParquetTypeNames.at(static_cast<std::size_t>(column.type)));
  out.end_object();
}

void write_parquet_row(JsonWriter& out, std::span<const ParquetColumn> columns, const Row& row) {
  out.begin_object();
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (!std::holds_alternative<std::monostate>(row[i]))
      write_cell(out.key(columns[i].name), columns[i].type, row[i]);
  }
  out.end_object();
}

}  // namespace rayscope
