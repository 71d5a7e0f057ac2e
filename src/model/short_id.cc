#include "model/short_id.h"

#include "base/text.h"

namespace rayscope {

std::string short_id(Resource resource, std::string_view id) {
  if (id.size() != spec_of(resource).id_length) return std::string(id);
  if (resource == Resource::Objects) {
    const bool of_constructor =
        id.substr(2, 14) == std::string(14, 'f') && id.substr(16, 8) != "ffffffff";
    return of_constructor
               ? fmt::format("{}..{}..{}", id.substr(0, 2), id.substr(16, 8), id.substr(48))
               : fmt::format("{}..{}", id.substr(0, 8), id.substr(40));
  }
  if (resource != Resource::Tasks) return std::string(id.substr(0, 8));
  constexpr std::string_view kRun = "ffffffffffffffff";
  if (!id.starts_with(kRun)) return std::string(id.substr(0, 12));
  const std::size_t distinct = id.substr(16).starts_with(kRun) ? 40 : 16;
  return fmt::format("ff..{}", id.substr(distinct, 8));
}

std::optional<IdPattern> parse_short_id(Resource resource, std::string_view typed) {
  const std::string text = to_lower(typed);
  const std::size_t gap = text.find("..");
  const std::string start = text.substr(0, gap);
  const std::string end = gap == std::string::npos ? "" : text.substr(gap + 2);
  const bool is_object = resource == Resource::Objects;
  if (start.empty() || !is_hex(start) || !is_hex(is_object ? replace_all(end, "..", "") : end))
    return std::nullopt;
  if (end.empty()) return IdPattern{start};
  if (is_object) return IdPattern{start, replace_all(end, "..", ".*") + "$"};
  return IdPattern{start, fmt::format("^{}f+{}", start, end)};
}

bool is_whole_id(const ResourceSpec& spec, std::string_view typed) {
  return spec.id_length > 0 && typed.size() == spec.id_length && is_hex(typed);
}

}  // namespace rayscope
