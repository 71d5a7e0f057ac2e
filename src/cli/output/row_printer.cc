#include "cli/output/row_printer.h"

#include "base/text.h"
#include "base/units.h"
#include "cli/output/terminal.h"
#include "model/short_id.h"

namespace rayscope {
namespace {

std::string header_of(const Column& column) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kShorter = {
      {{"attempt_number", "attempt"},
       {"num_restarts", "restarts"},
       {"is_head_node", "head"},
       {"object_size", "size"}}};
  std::string_view name = column.name;
  for (const auto& [full, shorter] : kShorter) name = name == full ? shorter : name;
  if (name.ends_with("_percent")) return to_upper(name.substr(0, name.rfind('_'))) + "%";
  if (name.ends_with("_ms")) name.remove_suffix(3);
  return to_upper(name);
}

std::string resources_cell(const Json& resources) {
  std::vector<std::string> parts;
  for (const auto& entry : members(resources)) {
    const std::string_view name = entry.key();
    const double amount = number_of(entry.value()).value_or(0);
    if (name.starts_with("node:")) continue;  // every node has one, named after its address
    parts.push_back(
        fmt::format("{}: {}", name,
                    name.ends_with("memory") ? format_size(amount) : fmt::format("{:g}", amount)));
  }
  return join(parts, ", ");
}

}  // namespace

std::string table_cell(const Column& column, const Json& value, bool whole_ids) {
  if (value.is_null() || (value.is_string() && text_of(value).empty())) return "-";
  const double number = number_of(value).value_or(0);
  if (column.type == ColumnType::Bytes) return number < 0 ? "-" : format_size(number);
  if (column.type == ColumnType::Real)
    return column.name.ends_with("_ms") ? format_duration(number) : format_number(number);
  if (column.type == ColumnType::Duration) return format_duration(number);
  if (column.type == ColumnType::Time) return format_local_time(static_cast<std::int64_t>(number));
  if (column.refers_to && !whole_ids) return short_id(*column.refers_to, text_of(value));
  if (column.name == "resources_total" || column.name == "required_resources")
    return resources_cell(value);
  return value.is_string() ? std::string(text_of(value)) : to_json(value);
}

std::string table_of_rows(const std::vector<const Column*>& columns, const boost::json::array& rows,
                          bool whole_ids) {
  Table table;
  for (const Column* column : columns) {
    const bool is_amount = column->is_number() && column->type != ColumnType::Time;
    table.columns.push_back(
        {header_of(*column), is_amount, column->type == ColumnType::Text || column->is_json()});
  }
  for (const Json& row : rows) {
    auto& cells = table.rows.emplace_back();
    for (const Column* column : columns)
      cells.push_back(table_cell(*column, member(row, column->name), whole_ids));
  }
  return table.render(terminal_width());
}

void RowPrinter::add(const boost::json::array& rows) {
  if (rows.empty()) return;
  std::string text;
  if (format_ == Format::Table) text = table_of_rows(columns_, rows, whole_ids_);
  if (format_ == Format::Yaml) text = to_yaml(rows);
  if (format_ == Format::Csv && count_ == 0) text = csv_header();
  for (const Json& row : rows) {
    if (format_ == Format::Json)
      text += (count_ == 0 ? "[\n  " : ",\n  ") + replace_all(pretty_json(row), "\n", "\n  ");
    if (format_ == Format::Jsonl) text += json_line(row) + "\n";
    if (format_ == Format::Csv) {
      boost::json::array cells;
      for (const Column* column : columns_) cells.push_back(member(row, column->name));
      text += csv_line(cells);
    }
    ++count_;
  }
  print_out(text);
}

void RowPrinter::finish() {
  if (format_ == Format::Json) print_out(count_ == 0 ? "[]\n" : "\n]\n");
  if (format_ == Format::Yaml && count_ == 0) print_out("[]\n");
  if (format_ == Format::Csv && count_ == 0) print_out(csv_header());
}

std::string RowPrinter::csv_header() const {
  boost::json::array names;
  for (const Column* column : columns_) names.emplace_back(column->name);
  return rayscope::csv_header(names);
}

}  // namespace rayscope
