#pragma once

#include "api/archive_router.h"

namespace rayscope {

// The OpenAPI document of /api/v1, made from the route table, the catalog and api/schemas/.
std::string openapi_document();
// The same for the routes across runs.
std::string archive_openapi_document(const std::vector<ArchiveRoute>& routes);

}  // namespace rayscope
