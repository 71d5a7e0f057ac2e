#include "agent/metrics/gzip_body.h"

#define ZLIB_CONST
#include <zlib.h>

#include <memory>
#include <vector>

#include "base/text.h"

namespace rayscope {

bool accepts_gzip(const HttpRequest& request) {
  for (const auto offer : split(find_field(request.headers, "Accept-Encoding").value_or(""), ',')) {
    if (!equals_ignoring_case(trim(offer.substr(0, offer.find(';'))), "gzip")) continue;
    const std::size_t weight = offer.find("q=");
    return weight == std::string_view::npos || parse_double(trim(offer.substr(weight + 2))) != 0;
  }
  return false;
}

Status write_gzipped(BodyStream& body, const std::function<Status(const PieceWriter&)>& produce) {
  constexpr int kGzipWindowBits = 15 + 16;
  constexpr int kMemoryLevel = 8;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzipWindowBits, kMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    return fail(ErrorKind::Internal, "no memory to compress the answer");
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> owner(&stream, deflateEnd);
  std::vector<char> packed(32U << 10U);
  const auto pack = [&](std::string_view piece, int flush) -> Status {
    stream.next_in = reinterpret_cast<const Bytef*>(piece.data());
    stream.avail_in = static_cast<uInt>(piece.size());
    for (stream.avail_out = 0; stream.avail_out == 0;) {
      stream.next_out = reinterpret_cast<Bytef*>(packed.data());
      stream.avail_out = static_cast<uInt>(packed.size());
      deflate(&stream, flush);
      TRY(body.write({packed.data(), packed.size() - stream.avail_out}));
    }
    return {};
  };
  TRY(produce([&](std::string_view piece) { return pack(piece, Z_NO_FLUSH); }));
  return pack({}, Z_FINISH);
}

}  // namespace rayscope
