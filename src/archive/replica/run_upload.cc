#include "archive/replica/run_upload.h"

#include "archive/layout.h"
#include "base/counters.h"
#include "base/parallel.h"
#include "store/replica/archive_facts.h"

namespace rayscope {
namespace {

constexpr auto kRequestTime = 10s;
constexpr std::size_t kSlowestBytesPerSecond = 50'000;
constexpr std::size_t kUploadsAtOnce = 4;

Counter uploaded_bytes("archive_uploaded_bytes", "Bytes that were written to the archive.");
Counter uploaded_objects("archive_uploaded_objects", "Objects that were written to the archive.");

// Numbers follow the clock, so that two uploads of one run never give one name to different rows.
std::int64_t first_number_after(const std::vector<StoredSegment>& stored) {
  constexpr std::int64_t kNumbersPerMs = 1000;
  std::int64_t first = unix_ms() * kNumbersPerMs;
  for (const StoredSegment& segment : stored)
    first = std::max(first, segment.name.last + kNumbersPerMs);
  return first;
}

}  // namespace

Result<RunUpload> RunUpload::begin(Objects archive, std::string run, FeedLimits limits) {
  TRY_ASSIGN(auto stored, list_segments(*archive, run, after(kRequestTime)));
  return RunUpload(std::move(archive), std::move(run), std::move(stored), limits);
}

RunUpload::RunUpload(Objects archive, std::string run, std::vector<StoredSegment> stored,
                     FeedLimits limits)
    : archive_(std::move(archive)),
      run_(std::move(run)),
      stored_(std::move(stored)),
      feed_(first_number_after(stored_), limits) {
  take_stock();
  progress_.is_finished = false;
}

void RunUpload::read(Connection& snapshot, RowChanges changes, bool recording_has_ended) {
  UploadRound round = feed_.next(snapshot, std::move(changes), recording_has_ended);
  unsent_ = std::move(round.segments);
  has_more_to_read_ = round.has_more;
}

Status RunUpload::send() {
  while (unsent_.size() > 1) TRY(send_first(std::min(unsent_.size() - 1, kUploadsAtOnce)));
  TRY(send_first(unsent_.size()));
  take_stock();
  return {};
}

Status RunUpload::send_first(std::size_t count) {
  const auto key_of = [&](const Segment& one) { return rows_folder(run_) + one.name.text(); };
  std::vector<Status> outcomes(count);
  in_parallel(count,
              [&](std::size_t i) { outcomes[i] = put(key_of(unsent_[i]), unsent_[i].bytes); });
  for (Status& outcome : outcomes) TRY(std::move(outcome));
  for (const Segment& sent : std::span(unsent_).first(count))
    stored_.push_back({sent.name, {key_of(sent), std::ssize(sent.bytes)}});
  unsent_.erase(unsent_.begin(), unsent_.begin() + static_cast<std::ptrdiff_t>(count));
  return {};
}

Status RunUpload::put(const std::string& key, std::string_view bytes) const {
  const std::chrono::seconds to_send(bytes.size() / kSlowestBytesPerSecond);
  TRY(archive_->put(key, bytes, after(kRequestTime + to_send)));
  uploaded_bytes.add(std::ssize(bytes));
  uploaded_objects.add();
  return {};
}

void RunUpload::take_stock() {
  const std::vector<StoredSegment> chain = latest_chain(stored_);
  progress_ = {};
  if (!chain.empty()) {
    progress_.last_segment = chain.back().name.last;
    progress_.is_finished = chain.back().name.kind == SegmentName::Kind::End;
  }
  std::erase_if(stored_, [&](const StoredSegment& segment) {
    const auto same_end = std::ranges::lower_bound(chain, segment.name.last, {},
                                                   [](const auto& one) { return one.name.last; });
    const bool is_replaced = same_end != chain.end() && same_end->name != segment.name;
    if (is_replaced) replaced_.push_back(segment.object.key);
    return is_replaced;
  });
  for (const StoredSegment& segment : stored_) progress_.size_bytes += segment.object.size;
}

Status RunUpload::remove_replaced() {
  // Credentials may lack the right to delete. The next upload of the run finds what is left.
  const std::vector<std::string> keys = std::exchange(replaced_, {});
  if (keys.empty()) return {};
  Status removed = archive_->remove(keys, after(kRequestTime));
  if (!removed && removed.error().kind != ErrorKind::Unsupported) replaced_ = keys;
  return removed;
}

Status RunUpload::send_summary(StateService& state, Deadline to_summarize) {
  TRY_ASSIGN(const std::string summary, stored_run_summary(state, progress_, to_summarize));
  return put(summary_key(run_), summary);
}

Result<bool> RunUpload::is_intact() const {
  TRY_ASSIGN(auto listed, list_segments(*archive_, run_, after(kRequestTime)));
  const std::vector<StoredSegment> chain = latest_chain(std::move(listed));
  return (chain.empty() ? 0 : chain.back().name.last) == progress_.last_segment;
}

Result<std::string> name_in_archive(Facts facts) {
  if (facts.contains(kShowsEnvVarsFact))
    return invalid("it was recorded with --show-env-vars, so its secrets are not masked.");
  if (!facts.contains("logs_are_masked"))
    return invalid("it was recorded before rayscope masked secrets in logs.");
  const char* const began =
      facts.contains(kResumedFromCopyFact) ? kResumedFromCopyFact : "started_ms";
  return run_name(text_in(facts["session_name"]), integer_in(facts[began]).value_or(0));
}

}  // namespace rayscope
