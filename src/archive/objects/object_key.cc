#include "archive/objects/object_key.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/text.h"

namespace rayscope {

bool is_object_key(std::string_view key) {
  const auto is_name = [](std::string_view part) {
    return !part.empty() && part != "." && part != "..";
  };
  return !key.empty() && std::ranges::all_of(split(key, '/'), is_name) &&
         std::ranges::none_of(key, absl::ascii_iscntrl);
}

Status check_object_key(std::string_view key) {
  if (is_object_key(key)) return {};
  return invalid("{} cannot be the name of an object in an archive.", quote(key));
}

std::string_view folder_of_key(std::string_view key) {
  const std::size_t slash = key.rfind('/');
  return slash == std::string_view::npos ? std::string_view() : key.substr(0, slash);
}

std::string_view name_of_key(std::string_view key) {
  return key.substr(key.rfind('/') + 1);
}

}  // namespace rayscope
