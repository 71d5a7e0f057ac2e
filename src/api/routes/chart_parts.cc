#include "api/routes/chart_parts.h"

#include "base/text.h"
#include "base/units.h"

namespace rayscope {

Result<std::optional<double>> length_of(const Call& call) {
  const std::string_view typed = call.text("last");
  const auto length = parse_duration_ms(typed);
  if (!typed.empty() && !(length > 0))
    return invalid("last takes a duration such as 15m, not {}.", quote(typed));
  return length;
}

JsonWriter begin_chart(const TimeAxis& axis) {
  JsonWriter out;
  out.begin_object().key("from_ms").integer(axis.period.from).key("to_ms").integer(axis.period.to);
  out.key("step_ms").integer(axis.step_ms);
  return out;
}

}  // namespace rayscope
