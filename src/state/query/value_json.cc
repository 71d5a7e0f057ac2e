#include "state/query/value_json.h"

namespace rayscope {

void write_value(JsonWriter& out, const Column& column, const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    column.is_json() ? out.raw(*text) : out.text(*text);
  } else if (const auto number = integer_in(value)) {
    column.type == ColumnType::Bool ? out.boolean(*number != 0) : out.integer(*number);
  } else if (const auto* real = std::get_if<double>(&value)) {
    out.number(*real);
  } else {
    out.null();
  }
}

}  // namespace rayscope
