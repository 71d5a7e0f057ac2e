#pragma once

#include <boost/json/object.hpp>

namespace rayscope {

// What a client needs to know of each resource and column, so that it need not guess from names.
// Its schema is Catalog.
boost::json::object catalog_json();

}  // namespace rayscope
