#include <iostream>
#include <iterator>

#include "base/text.h"
#include "cli/client/connection.h"
#include "cli/commands/command_list.h"
#include "cli/output/formats.h"
#include "cli/output/table.h"
#include "cli/output/terminal.h"
#include "state/query/sql_process.h"

namespace rayscope {
namespace {

// SQL allows two columns with one name, but the keys of a JSON object must differ.
std::vector<std::string> distinct_names(const Json& columns) {
  std::vector<std::string> names;
  for (const Json& column : elements(columns)) {
    std::string name(text_of(column));
    for (int number = 2; std::ranges::count(names, name) > 0; ++number)
      name = fmt::format("{}_{}", text_of(column), number);
    names.push_back(name);
  }
  return names;
}

std::string table_of(const std::vector<std::string>& names, const boost::json::array& rows) {
  Table table;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const bool is_number = !rows.empty() && elements(rows[0]).at(i).is_number();
    table.columns.push_back({names[i], is_number, !is_number});
  }
  for (const Json& row : rows) {
    auto& cells = table.rows.emplace_back();
    for (const Json& value : elements(row))
      cells.push_back(value.is_string() ? std::string(text_of(value))
                                        : (value.is_null() ? "-" : to_json(value)));
  }
  return table.render(terminal_width());
}

Result<int> sql(const Arguments& arguments) {
  TRY_ASSIGN(const Format format, parse_format(arguments.get("--format"), Format::Table));
  std::string text = arguments.get("query");
  if (text == "-")
    text = decode_saved_text(std::string(std::istreambuf_iterator<char>(std::cin), {}));
  TRY_ASSIGN(const ApiClient client, connect(arguments));
  TRY_ASSIGN(
      const Json answer,
      client.get("/api/v1/sql", {{"query", text}, {"limit", arguments.get("--limit", "10000")}}));
  const std::vector<std::string> names = distinct_names(member(answer, "columns"));
  const boost::json::array& rows = elements(member(answer, "rows"));
  boost::json::array objects;
  for (const Json& row : rows) {
    boost::json::object& object = objects.emplace_back(boost::json::object()).as_object();
    for (std::size_t i = 0; i < names.size(); ++i) object[names[i]] = elements(row).at(i);
  }
  print_out(format == Format::Table ? table_of(names, rows) : objects_in(format, objects, names));
  print_notes(answer);
  return 0;
}

}  // namespace

std::vector<Command> sql_commands() {
  return {
      {"sql", "Run a SELECT over tasks, actors, nodes and the other views.",
       with_connection_options(
           {{"query", "The statement, or - to read it from stdin.", Option::Kind::Single, true},
            {"--limit", "The most rows. 10000 by default, at most 100000."},
            {"--format", "table, json, yaml, csv or jsonl."},
            kNoHeader}),
       sql},
      {.name = kSqlProcessCommand,
       .run =
           [](const Arguments& arguments) { return answer_sql_for_parent(arguments.all("words")); },
       .takes_raw_words = true}};
}

}  // namespace rayscope
