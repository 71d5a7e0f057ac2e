#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace rayscope {

class Connection;

// The writer's side of the strings table, which keeps each distinct text once.
class StringTable {
 public:
  explicit StringTable(Connection& connection) : connection_(connection) {}

  // Never 0.
  std::int64_t intern(std::string_view text);
  // After a rollback or a deletion, cached ids may no longer exist.
  void forget();

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  Connection& connection_;
  std::unordered_map<std::string, std::int64_t, Hash, std::equal_to<>> cache_;
  std::size_t cached_bytes_ = 0;
};

// The ids of the texts that equal `text` in any letter case.
std::vector<std::int64_t> find_strings(Connection& connection, std::string_view text);

}  // namespace rayscope
