#include "store/file/checkpointer.h"

#include <sqlite3.h>
#include <unistd.h>

#include "base/format.h"

namespace rayscope {
namespace {

constexpr std::int64_t kBytesPerLogPage = 4096 + 24;  // with its header
constexpr std::int64_t kLongLogPages = 16'384;        // 64 MiB
constexpr int kLongestLogPages = 131'072;             // 512 MiB
constexpr auto kPause = 5s;
constexpr int kPassesBesideTheWriter = 2;
// The log can restart only when no query reads from it. The writer waits this long for that.
constexpr Millis kShortWait = 50ms;
constexpr Millis kLongWait = 5s;

}  // namespace

Checkpointer::Checkpointer(const std::string& path, int file, Connection& writer,
                           FairMutex& writer_mutex)
    : file_(file), writer_(&writer), writer_mutex_(writer_mutex), own_(path, true) {
  const auto on_commit = [](void* self, sqlite3*, const char*, int pages) {
    auto& checkpointer = *static_cast<Checkpointer*>(self);
    checkpointer.log_pages_ = pages;
    if (pages >= checkpointer.long_log_pages()) checkpointer.thread_.wake();
    return SQLITE_OK;
  };
  sqlite3_wal_hook(writer_->database().getHandle(), on_commit, this);
}

Checkpointer::~Checkpointer() {
  const MutexLock lock(writer_mutex_);
  sqlite3_wal_hook(writer_->database().getHandle(), nullptr, nullptr);
}

int Checkpointer::keep_log_within(std::int64_t bytes) {
  max_log_bytes_ = bytes;
  return log_pages_ * kBytesPerLogPage > bytes ? empty_log(kLongWait) : SQLITE_OK;
}

int Checkpointer::empty_log(Millis wait_for_queries) {
  log_pages_ = 0;
  return checkpoint(SQLITE_CHECKPOINT_TRUNCATE, wait_for_queries).code;
}

// Errors are ignored here. The log then keeps growing, and the writer reports the failure.
Clock::duration Checkpointer::step() {
  if (log_pages_ == 0) return kPause;
  if (log_pages_ >= long_log_pages()) {
    restart_log();
    busy_until_ = after(kPause);
  } else if (Clock::now() >= busy_until_) {
    log_pages_ = 0;
    checkpoint(SQLITE_CHECKPOINT_PASSIVE);
    const MutexLock lock(writer_mutex_);
    keep_log_file_up_to(32 << 20);
  }
  return kPause;
}

void Checkpointer::restart_log() {
  for (int pass = 0; pass < kPassesBesideTheWriter; ++pass) {
    const bool is_held_by_a_query =
        checkpoint(SQLITE_CHECKPOINT_PASSIVE).pages_left > long_log_pages() / 4;
    if (is_held_by_a_query && log_pages_ < kLongestLogPages) return;
    // Otherwise SQLite would sync everything in the last pass, which blocks the writer.
    if (file_ >= 0) fdatasync(file_);
  }
  const MutexLock lock(writer_mutex_);
  checkpoint(SQLITE_CHECKPOINT_RESTART,
             log_pages_.exchange(1) < kLongestLogPages ? kShortWait : kLongWait);
  keep_log_file_up_to(256 << 20);  // writing over a file costs less than growing one
}

Checkpointer::Pass Checkpointer::checkpoint(int mode, Millis wait_for_queries) {
  const MutexLock lock(own_mutex_);
  own_.database().tryExec(file_ >= 0 ? "PRAGMA synchronous = NORMAL" : "PRAGMA synchronous = OFF");
  own_.database().tryExec("PRAGMA schema_version");  // a connection finds the log by reading
  own_.database().setBusyTimeout(static_cast<int>(wait_for_queries.count()));
  int in_log = 0;
  int moved = 0;
  const int code =
      sqlite3_wal_checkpoint_v2(own_.database().getHandle(), "main", mode, &in_log, &moved);
  return {code, in_log - moved};
}

void Checkpointer::keep_log_file_up_to(std::int64_t bytes) {
  writer_->database().tryExec(
      fmt::format("PRAGMA journal_size_limit = {}", std::min(bytes, max_log_bytes_ / 2)));
}

std::int64_t Checkpointer::long_log_pages() const {
  return std::min(kLongLogPages, max_log_bytes_ / 2 / kBytesPerLogPage);
}

}  // namespace rayscope
