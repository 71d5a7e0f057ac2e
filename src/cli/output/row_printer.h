#pragma once

#include "cli/output/formats.h"
#include "cli/output/table.h"
#include "model/resource.h"

namespace rayscope {

// Formats a value for a table: ids are shortened, and durations and sizes get units.
std::string table_cell(const Column& column, const Json& value, bool whole_ids = false);
std::string table_of_rows(const std::vector<const Column*>& columns, const boost::json::array& rows,
                          bool whole_ids = false);

// Prints rows as one document, although they arrive a page at a time.
class RowPrinter {
 public:
  RowPrinter(Format format, std::vector<const Column*> columns, bool whole_ids)
      : format_(format), columns_(std::move(columns)), whole_ids_(whole_ids) {}

  void add(const boost::json::array& rows);
  void finish();
  std::int64_t count() const { return count_; }

 private:
  std::string csv_header() const;

  Format format_;
  std::vector<const Column*> columns_;
  bool whole_ids_;
  std::int64_t count_ = 0;
};

}  // namespace rayscope
