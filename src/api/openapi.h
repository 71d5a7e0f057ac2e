#pragma once

#include <string>

namespace rayscope {

// Made from the route table and the column specs.
std::string openapi_document();

}  // namespace rayscope
