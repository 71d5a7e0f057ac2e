#include "logs/glob.h"

#include <fnmatch.h>

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace rayscope {

std::string escape_glob(std::string_view name) {
  return replace_all(replace_all(replace_all(name, "[", "[[]"), "*", "[*]"), "?", "[?]");
}

bool glob_matches(std::string_view glob, std::string_view name) {
  const auto parts = split(name, '/');
  // reached[i]: the glob so far matches the first i parts.
  std::vector<bool> reached(parts.size() + 1);
  reached[0] = true;
  for (const std::string_view piece : split(glob, '/')) {
    std::vector<bool> next(reached.size());
    for (std::size_t i = 0; i < reached.size(); ++i) {
      if (piece == "**") {
        next[i] = reached[i] || (i > 0 && next[i - 1]);
      } else if (i > 0 && reached[i - 1]) {
        next[i] = fnmatch(std::string(piece).c_str(), std::string(parts[i - 1]).c_str(),
                          FNM_NOESCAPE) == 0;
      }
    }
    reached = std::move(next);
  }
  return reached.back();
}

Status check_inside_log_folder(std::string_view name) {
  if (!name.starts_with('/') && std::ranges::count(split(name, '/'), "..") == 0 &&
      name.find('\0') == std::string_view::npos)
    return {};
  return invalid("{} is not inside the log folder. Name files as `rayscope logs` lists them.",
                 quote(name));
}

}  // namespace rayscope
