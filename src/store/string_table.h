#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rayscope {

class Connection;

// The writer's side of the strings table, which keeps each distinct text once.
class StringTable {
 public:
  explicit StringTable(Connection& connection) : connection_(connection) {}

  // Returns the text's id, which is never 0, and adds the text if it is new.
  std::int64_t intern(std::string_view text);
  // After a rollback or a deletion, cached ids may no longer exist.
  void clear_cache();

 private:
  // The cache identifies a text by its 64-bit hash alone. Keeping and comparing the texts costs
  // three cache misses for each, and ten times the memory.
  struct Slot {
    std::uint64_t hash = 0;
    std::int64_t id = 0;  // 0 if the slot is free
  };

  Slot& slot_of(std::uint64_t hash);
  void make_room();
  std::int64_t find_or_add(std::string_view text);

  Connection& connection_;
  std::vector<Slot> slots_;
  std::size_t used_ = 0;
};

// The ids of the texts that equal `text` in any letter case.
std::vector<std::int64_t> find_strings(Connection& connection, std::string_view text);

}  // namespace rayscope
