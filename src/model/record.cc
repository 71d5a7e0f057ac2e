#include "model/record.h"

#include <stdexcept>

namespace rayscope {

const Value& Record::value(std::string_view column) const {
  for (std::size_t i = 0; i < row_.size(); ++i) {
    // Many names are equally long, and their first letters spare a call of memcmp.
    const std::string_view name = (*columns_)[i]->name;
    if (name.front() == column.front() && name == column) return row_[i];
  }
  throw std::logic_error(fmt::format("the column {} was not read", column));
}

Json Record::json(std::string_view column) const {
  auto parsed = parse_json(text_in(value(column)));
  return parsed ? *std::move(parsed) : Json();
}

}  // namespace rayscope
