#include "store/replica/replicated_table.h"

#include <SQLiteCpp/Column.h>

#include "base/format.h"
#include "base/text.h"
#include "store/connection.h"

namespace rayscope {
namespace {

std::string sql_name(std::string_view name) {
  return fmt::format("\"{}\"", replace_all(name, "\"", "\"\""));
}

ReplicatedTable describe_table(Connection& connection, const std::string& name, bool has_rowid) {
  ReplicatedTable table{.has_rowid = has_rowid};
  std::vector<std::string> key;
  std::vector<std::string> others;
  SQLite::Statement columns(connection.database(),
                            "SELECT cid, name, pk, type = 'INTEGER' AND max(pk) OVER () = 1 "
                            "FROM pragma_table_info(?, 'main') ORDER BY pk, cid");
  columns.bind(1, name);
  while (columns.executeStep()) {
    const bool can_stand_for_rowid = columns.getColumn(3).getInt() != 0;
    const bool is_key = columns.getColumn(2).getInt() > 0 && (!has_rowid || can_stand_for_rowid);
    (is_key ? key : others).push_back(sql_name(columns.getColumn(1).getString()));
    if (is_key) table.key_columns.push_back(columns.getColumn(0).getInt());
  }
  if (key.empty()) key.emplace_back("rowid");
  table.key_size = static_cast<int>(key.size());
  others.insert(others.begin(), key.begin(), key.end());

  const std::string from = "main." + sql_name(name);
  const std::string row = join(others, ", ");
  const std::string order = join(key, ", ");
  const std::string given = placeholders(key.size());
  const std::string select = fmt::format("SELECT {} FROM {}", row, from);
  table.select_one = fmt::format("{} WHERE ({}) = ({})", select, order, given);
  table.select_all = fmt::format("{} ORDER BY {}", select, order);
  table.select_after = fmt::format("{0} WHERE ({1}) > ({2}) ORDER BY {1}", select, order, given);
  table.put =
      fmt::format("REPLACE INTO {} ({}) VALUES ({})", from, row, placeholders(others.size()));
  table.remove = fmt::format("DELETE FROM {} WHERE ({}) = ({})", from, order, given);
  return table;
}

}  // namespace

ReplicatedTables replicated_tables(Connection& connection) {
  ReplicatedTables tables;
  SQLite::Statement list(connection.database(),
                         "SELECT name, wr FROM pragma_table_list WHERE schema = 'main' AND "
                         "type = 'table' AND name NOT GLOB 'sqlite_*'");
  while (list.executeStep()) {
    const std::string name = list.getColumn(0).getString();
    tables[name] = describe_table(connection, name, list.getColumn(1).getInt() == 0);
  }
  return tables;
}

}  // namespace rayscope
