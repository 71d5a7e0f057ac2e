#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "archive/objects/object_store.h"

// A run's segments are numbered, and each has the rows that changed since the one before. A chain
// is an unbroken series of them that begins with a sweep of every row. Names say all that a reader
// needs to choose a chain, so there is no manifest to keep in step with them.

namespace rayscope {

// As text, FIRST-LAST-START.KIND.
struct SegmentName {
  enum class Kind : std::uint8_t {
    Part,    // the rows are not consistent until a later segment
    Commit,  // the chain up to here is the recording as it was at one moment
    End,     // a commit after which the recording ended
  };

  // These differ if it stands in for several earlier ones.
  std::int64_t first = 0;
  std::int64_t last = 0;
  std::int64_t chain_start = 0;  // 0 for a part
  Kind kind = Kind::Part;

  std::string text() const;
  static std::optional<SegmentName> parse(std::string_view text);
  bool operator==(const SegmentName&) const = default;
};

struct StoredSegment {
  SegmentName name;
  StoredObject object;
};

// Leaves out what is not named as a segment.
Result<std::vector<StoredSegment>> list_segments(const ObjectStore& archive, std::string_view run,
                                                 Deadline deadline);

// The fewest segments that make the latest commit of which none is missing, in their order. Empty
// if there is no such commit.
std::vector<StoredSegment> latest_chain(std::vector<StoredSegment> segments);

}  // namespace rayscope
