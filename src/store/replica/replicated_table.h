#pragma once

#include <map>
#include <string>
#include <vector>

namespace rayscope {

class Connection;

// How the rows of one table are read and written, as a key and then the other columns. It comes
// from the database itself, so a recording of any format can be replicated.
struct ReplicatedTable {
  bool has_rowid = true;         // if so, that is the key
  std::vector<int> key_columns;  // otherwise, the positions of the key's columns
  int key_size = 1;

  // Those that have parameters take a key, except `put`, which takes a row.
  std::string select_one;
  std::string select_all;  // these two are in the order of the keys
  std::string select_after;
  std::string put;
  std::string remove;
};

using ReplicatedTables = std::map<std::string, ReplicatedTable, std::less<>>;

// All but SQLite's own.
ReplicatedTables replicated_tables(Connection& connection);

}  // namespace rayscope
