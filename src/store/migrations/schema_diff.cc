#include "store/migrations/schema_diff.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "store/connection.h"
#include "store/schema.h"

namespace rayscope {
namespace {

struct CurrentSchema {
  StoredSchema stored;
  std::map<std::string, std::vector<SchemaColumn>> columns;  // by table
};

const CurrentSchema& current_schema() {
  static const CurrentSchema kSchema = [] {
    Connection fresh("", true);
    create_schema(fresh, true);
    CurrentSchema schema{read_schema(fresh)};
    for (const auto& [table, sql] : schema.stored.tables)
      schema.columns[table] = columns_of_table(fresh, table);
    return schema;
  }();
  return kSchema;
}

bool has_same(const std::map<std::string, std::string>& statements, const std::string& name,
              const std::string& sql) {
  const auto found = statements.find(name);
  return found != statements.end() && found->second == sql;
}

std::vector<SchemaColumn> missing_columns(Connection& connection, const std::string& table) {
  const std::vector<SchemaColumn> present = columns_of_table(connection, table);
  std::vector<SchemaColumn> missing = current_schema().columns.at(table);
  std::erase_if(missing, [&](const SchemaColumn& column) {
    return std::ranges::count(present, column.name, &SchemaColumn::name) > 0;
  });
  return missing;
}

}  // namespace

StoredSchema read_schema(Connection& connection) {
  StoredSchema schema;
  SQLite::Statement& entries = connection.prepared(
      "SELECT type, name, sql FROM main.sqlite_schema WHERE type IN ('table', 'index') AND name "
      "NOT GLOB 'sqlite_*'");
  while (entries.executeStep()) {
    auto& kind = entries.getColumn("type").getString() == "table" ? schema.tables : schema.indexes;
    kind[entries.getColumn("name").getString()] = entries.getColumn("sql").getString();
  }
  return schema;
}

std::string sql_to_complete_schema(Connection& connection) {
  const StoredSchema schema = read_schema(connection);
  std::string sql;
  for (const auto& [table, create] : current_schema().stored.tables) {
    if (!schema.tables.contains(table)) {
      sql += create + ";";
      continue;
    }
    for (const SchemaColumn& column : missing_columns(connection, table))
      sql += fmt::format("ALTER TABLE {} ADD COLUMN {} {};", table, column.name, column.type);
  }
  for (const auto& [index, create] : current_schema().stored.indexes) {
    if (!has_same(schema.indexes, index, create))
      sql += fmt::format("DROP INDEX IF EXISTS {}; {};", index, create);
  }
  return sql;
}

std::string sql_to_view_as_current(Connection& connection, const StoredSchema& schema) {
  std::string sql;
  for (const auto& [table, create] : current_schema().stored.tables) {
    if (has_same(schema.tables, table, create)) continue;
    std::vector<std::string> nulls;
    for (const SchemaColumn& column : missing_columns(connection, table))
      nulls.push_back("NULL AS " + column.name);
    if (nulls.empty()) continue;
    sql += fmt::format("CREATE TEMP VIEW IF NOT EXISTS {} AS SELECT {};", table,
                       schema.tables.contains(table)
                           ? fmt::format("*, {} FROM main.{}", join(nulls, ", "), table)
                           : fmt::format("{} WHERE false", join(nulls, ", ")));
  }
  return sql;
}

}  // namespace rayscope
