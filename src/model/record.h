#pragma once

#include <memory>

#include "base/json.h"
#include "model/column.h"

namespace rayscope {

// A row whose values are read by column name. Null reads as empty or 0.
class Record {
 public:
  using Columns = std::shared_ptr<const std::vector<const Column*>>;

  Record(Columns columns, Row row) : columns_(std::move(columns)), row_(std::move(row)) {}

  // The column must be one of those that were read.
  const Value& value(std::string_view column) const;
  std::string text(std::string_view column) const { return std::string(text_in(value(column))); }
  std::int64_t integer(std::string_view column) const {
    return integer_in(value(column)).value_or(0);
  }
  double number(std::string_view column) const { return number_in(value(column)).value_or(0); }
  bool flag(std::string_view column) const { return integer(column) != 0; }
  bool has(std::string_view column) const { return value(column).index() != 0; }
  Json json(std::string_view column) const;

 private:
  Columns columns_;
  Row row_;
};

using Records = std::vector<Record>;

}  // namespace rayscope
