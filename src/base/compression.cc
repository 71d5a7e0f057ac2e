#include "base/compression.h"

#include <zstd.h>

#include <stdexcept>

namespace rayscope {

std::string compress(std::string_view bytes) {
  constexpr int kFastLevel = 1;
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size =
      ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), kFastLevel);
  if (ZSTD_isError(size) != 0) throw std::runtime_error(ZSTD_getErrorName(size));
  frame.resize(size);
  return frame;
}

Result<std::string> decompress(std::string_view frame, std::int64_t size) {
  constexpr std::int64_t kLargest = 64 << 20;
  if (size >= 0 && size <= kLargest) {
    std::string bytes(size, '\0');
    if (ZSTD_decompress(bytes.data(), bytes.size(), frame.data(), frame.size()) == bytes.size())
      return bytes;
  }
  return invalid("a compressed block is damaged");
}

}  // namespace rayscope
