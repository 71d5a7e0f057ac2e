#include "base/compression.h"

#include <zstd.h>

#include <memory>
#include <stdexcept>

namespace rayscope {
namespace {

constexpr int kFastLevel = 1;
constexpr std::int64_t kLargestContent = 64 << 20;

std::string cut_to(std::string frame, std::size_t size_or_error) {
  if (ZSTD_isError(size_or_error) != 0) throw std::runtime_error(ZSTD_getErrorName(size_or_error));
  frame.resize(size_or_error);
  return frame;
}

}  // namespace

std::string compress(std::string_view bytes) {
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size =
      ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), kFastLevel);
  return cut_to(std::move(frame), size);
}

Result<std::string> decompress(std::string_view frame, std::int64_t size) {
  if (size >= 0 && size <= kLargestContent) {
    std::string bytes(size, '\0');
    if (ZSTD_decompress(bytes.data(), bytes.size(), frame.data(), frame.size()) == bytes.size())
      return bytes;
  }
  return invalid("a compressed block is damaged");
}

std::string compress_with_checksum(std::string_view bytes) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, kFastLevel);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size =
      ZSTD_compress2(context.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
  return cut_to(std::move(frame), size);
}

Result<std::string> decompress(std::string_view frame) {
  // zstd's codes for an unknown size and for an error both come out negative.
  return decompress(
      frame, static_cast<std::int64_t>(ZSTD_getFrameContentSize(frame.data(), frame.size())));
}

}  // namespace rayscope
