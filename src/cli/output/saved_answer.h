#pragma once

#include "cli/client/api_client.h"

namespace rayscope {

// Writes the answer of a route to the file at `path`, or to stdout if that is "-". A failure leaves
// an earlier file as it was.
Status save_answer(const ApiClient& client, std::string_view route, const Fields& query,
                   const std::string& path);

}  // namespace rayscope
