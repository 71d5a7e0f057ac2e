#pragma once

#include <optional>
#include <string>
#include <vector>

namespace rayscope {

struct TableColumn {
  std::string header;
  bool right_aligned = false;
  bool may_cut = true;  // false for ids and numbers, which are useless when cut
};

// Cells may hold any bytes. Control characters are shown as escapes.
struct Table {
  std::vector<TableColumn> columns;
  std::vector<std::vector<std::string>> rows;

  // To fit `width`, long texts are cut, and then columns are left out from the right.
  std::string render(std::optional<std::size_t> width) const;
};

}  // namespace rayscope
