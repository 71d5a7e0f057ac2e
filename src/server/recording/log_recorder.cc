#include "server/recording/log_recorder.h"

#include "base/compression.h"
#include "model/secrets.h"
#include "store/logs/log_archive.h"
#include "store/logs/log_masking.h"

namespace rayscope {
namespace {

// Far longer than Ray takes to report a task, or the server to read a large table.
constexpr Millis kRemaskWindow = 5min;

LogMask mask_of(KnownSecrets::List known) {
  return [known = std::move(known)](std::string& text) { mask_log_text(text, *known); };
}

}  // namespace

LogRecorder::LogRecorder(LiveCluster& cluster)
    : store_(cluster.store()), secrets_(*cluster.sources().decoding().secrets) {
  secrets_.keep_for_good(cluster.gcs().credentials().token);
}

Result<std::vector<std::int64_t>> LogRecorder::append(const std::string& folder,
                                                      std::vector<LogChunk> chunks) {
  const KnownSecrets::List known = secrets_.list();
  const LogMask mask = mask_of(known);
  for (LogChunk& chunk : chunks) {
    if (chunk.size <= 0) continue;
    TRY_ASSIGN(const std::string plain, decompress(chunk.packed, chunk.size));
    std::string masked = plain;
    mask(masked);
    if (masked != plain) chunk.packed = compress(masked);
  }
  auto next_offsets = LogArchive(store_).append(folder, chunks, mask);
  if (secrets_.list() != known) {
    const MutexLock lock(mutex_);
    masked_with_ = nullptr;
    ++stale_appends_;
  }
  return next_offsets;
}

Status LogRecorder::mask_secrets_learnt_late(Deadline deadline) {
  KnownSecrets::List known;
  std::int64_t stale_appends = 0;
  {
    const MutexLock lock(mutex_);
    known = secrets_.list();
    if (known == masked_with_ || known->empty()) return {};
    stale_appends = stale_appends_;
  }
  TRY(mask_stored_logs(store_, unix_ms() - kRemaskWindow.count(), mask_of(known), deadline));
  const MutexLock lock(mutex_);
  if (stale_appends == stale_appends_) masked_with_ = known;
  return {};
}

}  // namespace rayscope
