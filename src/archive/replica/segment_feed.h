#pragma once

#include "archive/replica/segment_name.h"
#include "store/replica/segment_writer.h"

namespace rayscope {

struct Segment {
  SegmentName name;
  std::string bytes;
};

// What is read of a recording at one moment. Only its last segment can be a commit.
struct UploadRound {
  std::vector<Segment> segments;
  bool has_more = false;  // rows are left for the next round, which need not wait
};

// The defaults are for all but tests.
struct FeedLimits {
  // A round is held in memory until it has been uploaded.
  std::size_t changed_bytes = 64U << 20U;
  std::size_t swept_bytes = 16U << 20U;
  // This many small segments are replaced by one, and so are this many of those.
  std::size_t merged_segments = 32;
  // A new sweep begins when the chain is this much over one and a half times the recording.
  std::int64_t spare_bytes = 8 << 20;
};

// Turns a recording's changes into segments, and keeps its chain short.
//
// A sweep goes on beside the changes, a part in each round, so the old chain stays current until
// the new one is whole.
class SegmentFeed {
 public:
  explicit SegmentFeed(std::int64_t first_number, FeedLimits limits = {})
      : limits_(limits), next_number_(first_number) {}

  // `snapshot` must show the recording as it was when `changes` were taken. Every segment must be
  // uploaded, in order. If this throws, the next round begins a new chain.
  UploadRound next(Connection& snapshot, RowChanges changes, bool recording_has_ended);

 private:
  struct Sweep {
    std::int64_t start = 0;
    SweepPosition position;
  };
  // A recent segment that a later one may stand in for.
  struct SmallSegment {
    std::int64_t first = 0;
    int level = 0;  // how often its rows have been merged
    std::int64_t bytes = 0;
    RowKeys keys;
  };

  void take_in(Connection& snapshot, RowChanges changes);
  SmallSegment merge_recent();
  void remember(SmallSegment segment);

  FeedLimits limits_;
  std::int64_t next_number_;
  std::int64_t chain_start_ = 0;  // 0 while no chain is whole
  std::int64_t chain_bytes_ = 0;
  bool is_in_step_ = false;  // whether every change is either sent or in `unsent_`
  std::string store_id_;
  RowKeys unsent_;
  SentRows last_sent_;
  bool wants_sweep_ = false;
  std::optional<Sweep> sweep_;
  std::int64_t sweep_bytes_ = 0;
  std::vector<SmallSegment> recent_;
};

}  // namespace rayscope
