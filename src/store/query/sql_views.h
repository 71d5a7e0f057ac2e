#pragma once

#include <functional>

#include "store/query/reader.h"

namespace rayscope {

// One of the documented views.
struct SqlView {
  std::string_view name;
  std::vector<Column> columns;
  std::string select;
};

std::vector<SqlView> sql_views(const ViewTime& view_time);

// Makes them temporary views, which disappear when the read's transaction is rolled back.
std::vector<SqlView> create_sql_views(Reader& reader);

// Visits every row of a view that was created, until `visit` returns false.
void scan_sql_view(Reader& reader, const SqlView& view,
                   const std::function<bool(const Row&)>& visit);

}  // namespace rayscope
