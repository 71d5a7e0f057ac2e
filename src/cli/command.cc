#include "cli/command.h"

namespace rayscope {

void Arguments::add(std::string name, std::string value) {
  values_.emplace_back(std::move(name), std::move(value));
}

bool Arguments::has(std::string_view name) const {
  return !all(name).empty();
}

std::string Arguments::get(std::string_view name, std::string_view fallback) const {
  const std::vector<std::string> values = all(name);
  return values.empty() ? std::string(fallback) : values.back();
}

std::vector<std::string> Arguments::all(std::string_view name) const {
  std::vector<std::string> found;
  for (const auto& [key, value] : values_) {
    if (key == name) found.push_back(value);
  }
  return found;
}

}  // namespace rayscope
