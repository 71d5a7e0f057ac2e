#pragma once

#include <map>
#include <string>

// Finds the tables, columns and indexes that create_schema() makes and a file lacks.

namespace rayscope {

class Connection;

// The CREATE statements of a database, by name.
struct StoredSchema {
  std::map<std::string, std::string> tables;
  std::map<std::string, std::string> indexes;
};

StoredSchema read_schema(Connection& connection);

// Statements that add what is missing, and rebuild each index whose definition has changed.
std::string sql_to_complete_schema(Connection& connection);

// Statements that create TEMP views, in which a missing table is empty and a missing column is
// null. A view that exists already is kept. `schema` is that of the connection.
std::string sql_to_view_as_current(Connection& connection, const StoredSchema& schema);

}  // namespace rayscope
