#pragma once

#include "archive/replica/segment_feed.h"
#include "archive/runs/run_summary.h"
#include "store/store.h"

namespace rayscope {

// Writes one run's objects to an archive. Any step that fails may be tried again.
class RunUpload {
 public:
  // Looks at what the archive has of the run. The new chain replaces that once it is whole.
  static Result<RunUpload> begin(Objects archive, std::string run, FeedLimits limits = {});

  // Reads the next round, as SegmentFeed::next() does. The last one must have been sent.
  void read(Connection& snapshot, RowChanges changes, bool recording_has_ended);
  bool has_unsent() const { return !unsent_.empty(); }
  bool has_more_to_read() const { return has_more_to_read_; }
  Status send();
  // Deletes the segments that later ones have replaced.
  Status remove_replaced();
  Status send_summary(StateService& state, Deadline to_summarize);

  // False if the run was pruned, expired or uploaded by someone else, so that this must begin anew.
  Result<bool> is_intact() const;
  const UploadProgress& progress() const { return progress_; }

 private:
  RunUpload(Objects archive, std::string run, std::vector<StoredSegment> stored, FeedLimits limits);

  Status put(const std::string& key, std::string_view bytes) const;
  Status send_first(std::size_t count);
  void take_stock();

  Objects archive_;
  std::string run_;
  std::vector<StoredSegment> stored_;
  SegmentFeed feed_;
  std::vector<Segment> unsent_;
  bool has_more_to_read_ = true;
  std::vector<std::string> replaced_;
  UploadProgress progress_;
};

// The name under which a recording with these facts is archived. Fails if it may hold secrets.
Result<std::string> name_in_archive(Facts facts);

}  // namespace rayscope
