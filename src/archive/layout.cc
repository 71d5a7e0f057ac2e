#include "archive/layout.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/format.h"
#include "base/text.h"

namespace rayscope {
namespace {

constexpr std::size_t kLongestRunName = 200;

bool may_be_in_run_name(char letter) {
  return absl::ascii_isalnum(letter) || letter == '_' || letter == '-' || letter == '.';
}

}  // namespace

std::string run_name(std::string_view session_name, std::int64_t started_ms) {
  std::string name(session_name.substr(0, kLongestRunName / 2));
  std::ranges::replace_if(name, std::not_fn(may_be_in_run_name), '_');
  if (name.starts_with('.')) name.front() = '_';
  return fmt::format("{}-{:06x}", name, stable_hash(std::to_string(started_ms)) & 0xffffffU);
}

bool is_run_name(std::string_view name) {
  return !name.empty() && name.size() <= kLongestRunName && !name.starts_with('.') &&
         std::ranges::all_of(name, may_be_in_run_name);
}

}  // namespace rayscope
