#pragma once

#include <algorithm>
#include <cstdint>

namespace rayscope {

// How a recording's cap is shared between its file and its write-ahead log. Both are checked after
// each transaction, so some room is left for the one that passes a limit.
struct SizeCap {
  std::int64_t total = 0;  // 0 if there is no cap

  std::int64_t transaction_bytes() const { return std::min<std::int64_t>(total / 4, 64 << 20); }
  std::int64_t least_log_bytes() const { return std::min<std::int64_t>(total / 8, 128 << 20); }
  std::int64_t file_bytes() const { return total - transaction_bytes() - least_log_bytes(); }
  // The log may use what the file does not.
  std::int64_t log_bytes(std::int64_t file_size) const {
    return least_log_bytes() + std::max<std::int64_t>(0, file_bytes() - file_size);
  }
};

}  // namespace rayscope
