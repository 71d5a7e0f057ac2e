#include "archive/replica/segment_feed.h"

#include "base/counters.h"
#include "store/file/retention.h"
#include "store/file/store_file.h"

namespace rayscope {
namespace {

constexpr int kMergeLevels = 2;
// Larger segments cost a reader more in bytes than in requests, so they are not worth sending
// twice.
constexpr std::int64_t kMostMergedBytes = 2 << 20;
constexpr std::size_t kMostMergedKeys = 100'000;

Counter sweeps("archive_sweeps", "Times that the upload of the whole recording began.");

}  // namespace

UploadRound SegmentFeed::next(Connection& snapshot, RowChanges changes, bool recording_has_ended) {
  take_in(snapshot, std::move(changes));
  const bool begins_sweep = !sweep_ && std::exchange(wants_sweep_, false);
  if (begins_sweep) {
    sweeps.add();
    sweep_ = {next_number_};
    sweep_bytes_ = 0;
    recent_.clear();
  }
  const bool was_sweeping = sweep_.has_value();
  SmallSegment merged = merge_recent();
  // A new chain, or a segment that stands in for others, is read without those before it.
  if (begins_sweep || merged.first != next_number_) last_sent_.clear();
  SegmentWriter writer(snapshot, std::exchange(last_sent_, {}));
  if (begins_sweep) writer.add_schema();
  const bool is_small = count_keys(unsent_) <= kMostMergedKeys;
  if (is_small) merged.keys = unsent_;

  const bool has_all_changes = writer.add_rows(unsent_, limits_.changed_bytes);
  if (has_all_changes && sweep_ && writer.add_sweep(sweep_->position, limits_.swept_bytes)) {
    chain_start_ = sweep_->start;
    chain_bytes_ = sweep_bytes_;
    sweep_.reset();
  }

  last_sent_ = writer.take_sent_rows();
  UploadRound round{.has_more = !has_all_changes || sweep_ || wants_sweep_};
  for (std::string& bytes : writer.finish()) {
    merged.bytes += std::ssize(bytes);
    round.segments.push_back({{next_number_, next_number_}, std::move(bytes)});
    ++next_number_;
  }
  round.segments.front().name.first = merged.first;
  chain_bytes_ += merged.bytes;
  sweep_bytes_ += merged.bytes;
  if (has_all_changes && chain_start_ > 0) {
    SegmentName& last = round.segments.back().name;
    last.chain_start = chain_start_;
    last.kind =
        recording_has_ended && !round.has_more ? SegmentName::Kind::End : SegmentName::Kind::Commit;
  }
  if (is_small && !was_sweeping && round.segments.size() == 1 && has_all_changes) {
    remember(std::move(merged));
  } else {
    recent_.clear();
  }
  is_in_step_ = true;
  return round;
}

void SegmentFeed::take_in(Connection& snapshot, RowChanges changes) {
  const bool was_in_step = std::exchange(is_in_step_, false);
  // The id changes when a paused recording resumes, perhaps in a new file.
  std::string store_id(text_in(read_facts(snapshot)["store_id"]));
  const bool is_same_store = std::exchange(store_id_, store_id) == store_id;
  add_keys(unsent_, std::move(changes.keys));
  if (!was_in_step || !changes.is_complete || !is_same_store ||
      count_keys(unsent_) > ChangeTracker::kMostKeys) {
    chain_start_ = 0;
    unsent_.clear();
    sweep_.reset();
    wants_sweep_ = true;
  }
  // Once a new chain is whole the old one is deleted, and with it the logs that were not masked.
  const bool is_bloated =
      !sweep_ && chain_bytes_ > database_bytes(snapshot) * 3 / 2 + limits_.spare_bytes;
  if (changes.has_masked_logs || is_bloated) wants_sweep_ = true;
}

// Adds to `unsent_` the rows of the segments that the next one is to stand in for.
SegmentFeed::SmallSegment SegmentFeed::merge_recent() {
  SmallSegment merged{.first = next_number_};
  const auto count_at = [&](int level) {
    return static_cast<std::size_t>(std::ranges::count(recent_, level, &SmallSegment::level));
  };
  for (; count_at(merged.level) + 1 >= limits_.merged_segments; ++merged.level) {
    for (; !recent_.empty() && recent_.back().level == merged.level; recent_.pop_back()) {
      merged.first = recent_.back().first;
      chain_bytes_ -= recent_.back().bytes;
      add_keys(unsent_, std::move(recent_.back().keys));
    }
  }
  return merged;
}

void SegmentFeed::remember(SmallSegment segment) {
  const bool is_final = segment.level >= kMergeLevels;
  recent_.push_back(std::move(segment));
  std::int64_t bytes = 0;
  std::size_t keys = 0;
  for (const SmallSegment& each : recent_) {
    bytes += each.bytes;
    keys += count_keys(each.keys);
  }
  if (is_final || bytes > kMostMergedBytes || keys > kMostMergedKeys) recent_.clear();
}

}  // namespace rayscope
