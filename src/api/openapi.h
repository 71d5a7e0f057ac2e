#pragma once

#include <string>

namespace rayscope {

// The OpenAPI document of /api/v1, made from the route table, the catalog and api/schemas/.
std::string openapi_document();

}  // namespace rayscope
