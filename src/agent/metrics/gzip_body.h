#pragma once

#include <functional>
#include <string_view>

#include "net/http/http.h"

namespace rayscope {

using PieceWriter = std::function<Status(std::string_view)>;

bool accepts_gzip(const HttpRequest& request);

// Compresses what `produce` writes, piece by piece.
Status write_gzipped(BodyStream& body, const std::function<Status(const PieceWriter&)>& produce);

}  // namespace rayscope
