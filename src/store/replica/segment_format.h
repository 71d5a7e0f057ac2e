#pragma once

#include <cstdint>

// A segment is one zstd frame with a checksum. It holds values as row_encoding.h gives them: the
// version, and then records, each of which begins with its kind. Archives store segments, so a
// later version must still read this one.

namespace rayscope {

inline constexpr std::int64_t kSegmentVersion = 1;

enum class RecordKind : std::uint8_t {
  Schema = 1,   // the recording's format, a count, and that many CREATE statements
  Table = 2,    // the name of the table that the records after it are about
  Row = 3,      // a row as it is now
  Deleted = 4,  // the key of a row that is not there
  // The key of a row, and as a text, a zstd frame of the row with its last version as the prefix
  Patched = 5,
};

}  // namespace rayscope
