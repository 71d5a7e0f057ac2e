#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace rayscope {

// Returns one zstd frame.
std::string compress(std::string_view bytes);
// Fails unless the frame holds exactly `size` bytes.
Result<std::string> decompress(std::string_view frame, std::int64_t size);

// For frames that leave this host, and may come back damaged.
std::string compress_with_checksum(std::string_view bytes);
// Takes the size from the frame.
Result<std::string> decompress(std::string_view frame);

}  // namespace rayscope
