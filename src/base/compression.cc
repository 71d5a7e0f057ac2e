#include "base/compression.h"

#include <zstd.h>

#include <memory>
#include <stdexcept>

namespace rayscope {
namespace {

constexpr int kFastLevel = 1;
constexpr int kLevelForPatches = 5;  // lower levels miss much of what is shared
constexpr std::int64_t kLargestContent = 64 << 20;
constexpr std::uint64_t kLargestCheckedContent = 128U << 20U;

std::string cut_to(std::string frame, std::size_t size_or_error) {
  if (ZSTD_isError(size_or_error) != 0) throw std::runtime_error(ZSTD_getErrorName(size_or_error));
  frame.resize(size_or_error);
  return frame;
}

Error damaged_block() {
  return invalid("a compressed block is damaged");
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
  return damaged_block();
}

std::string compress_with_checksum(std::string_view bytes, std::string_view earlier) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel,
                         earlier.empty() ? kFastLevel : kLevelForPatches);
  ZSTD_CCtx_refPrefix(context.get(), earlier.data(), earlier.size());
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size =
      ZSTD_compress2(context.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
  return cut_to(std::move(frame), size);
}

Result<std::string> decompress_checked(std::string_view frame, std::string_view earlier) {
  // zstd's codes for an unknown size and for an error are both above the limit.
  const std::uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > kLargestCheckedContent) return damaged_block();
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_DCtx_refPrefix(context.get(), earlier.data(), earlier.size());
  std::string bytes(size, '\0');
  if (ZSTD_decompressDCtx(context.get(), bytes.data(), size, frame.data(), frame.size()) != size)
    return damaged_block();
  return bytes;
}

}  // namespace rayscope
