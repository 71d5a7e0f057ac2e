#include "api/route.h"

#include <cmath>

#include "api/routing.h"
#include "base/text.h"
#include "base/units.h"

namespace rayscope {

Result<bool> Call::flag(std::string_view name, bool fallback) const {
  const auto typed = find_field(query, name);
  if (!typed) return fallback;
  if (typed->empty()) return true;
  if (const auto value = parse_bool(*typed)) return *value;
  return invalid("{} takes true or false, not {}.", name, quote(*typed));
}

Result<std::int64_t> Call::integer(std::string_view name, std::int64_t fallback, std::int64_t least,
                                   std::int64_t most) const {
  return integer_parameter(query, name, fallback, least, most);
}

Result<std::int64_t> integer_parameter(const Fields& query, std::string_view name,
                                       std::int64_t fallback, std::int64_t least,
                                       std::int64_t most) {
  const auto typed = find_field(query, name);
  if (!typed) return fallback;
  const auto value = parse_int(trim(*typed));
  if (value && *value >= least && *value <= most) return *value;
  return invalid("{} takes a whole number from {} to {}, not {}.", name, least, format_count(most),
                 quote(*typed));
}

Result<Selection> Call::filters(Resource resource) const {
  Selection selection{&spec_of(resource)};
  for (const auto& [name, value] : query) {
    if (!equals_ignoring_case(name, "filter")) continue;
    if (selection.filters.size() == kMaxFilters)
      return invalid("a query may have {} filters.", kMaxFilters);
    TRY_ASSIGN(selection.filters.emplace_back(), parse_filter(*selection.spec, value));
  }
  return selection;
}

Result<Millis> parse_timeout(std::string_view text) {
  constexpr double kLongestMs = 3'600'000;
  if (text.empty()) return Millis(30s);
  const auto seconds = parse_double(text);
  const auto ms = seconds ? *seconds * 1000 : parse_duration_ms(text).value_or(0);
  if (!(ms > 0))
    return invalid(
        "timeout takes a number of seconds above 0, or a duration such as 500ms, not {}.",
        quote(text));
  return Millis(std::llround(std::ceil(std::min(ms, kLongestMs))));
}

}  // namespace rayscope
