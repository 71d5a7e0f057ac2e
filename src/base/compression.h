#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace rayscope {

// Returns one zstd frame.
std::string compress(std::string_view bytes);
// Fails unless the frame holds exactly `size` bytes.
Result<std::string> decompress(std::string_view frame, std::int64_t size);

// For frames that leave this host, and may come back damaged. What `bytes` share with `earlier`
// takes almost no room, and the frame can then be read only with the same `earlier`.
std::string compress_with_checksum(std::string_view bytes, std::string_view earlier = {});
Result<std::string> decompress_checked(std::string_view frame, std::string_view earlier = {});

}  // namespace rayscope
