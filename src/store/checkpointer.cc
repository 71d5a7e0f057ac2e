#include "store/checkpointer.h"

#include <sqlite3.h>
#include <unistd.h>

#include "base/format.h"

namespace rayscope {
namespace {

constexpr int kLongLogPages = 16'384;      // 64 MiB
constexpr int kLongestLogPages = 131'072;  // 512 MiB
constexpr auto kPause = 5s;
constexpr int kPassesBesideTheWriter = 2;
// The log can start over only when no query reads from it. The writer waits this long for that.
constexpr int kShortWaitMs = 50;
constexpr int kLongWaitMs = 5000;

void keep_log_file_up_to(Connection& writer, int mebibytes) {
  writer.database().tryExec(fmt::format("PRAGMA journal_size_limit = {}", mebibytes << 20));
}

}  // namespace

Checkpointer::Checkpointer(const std::string& path, int file, Connection& writer,
                           FairMutex& writer_mutex)
    : file_(file), writer_(writer), writer_mutex_(writer_mutex), own_(path, true) {
  const auto on_commit = [](void* self, sqlite3*, const char*, int pages) {
    auto& checkpointer = *static_cast<Checkpointer*>(self);
    checkpointer.log_pages_ = pages;
    if (pages >= kLongLogPages) checkpointer.thread_.wake();
    return SQLITE_OK;
  };
  const std::scoped_lock lock(writer_mutex_);
  sqlite3_wal_hook(writer_.database().getHandle(), on_commit, this);
}

Checkpointer::~Checkpointer() {
  const std::scoped_lock lock(writer_mutex_);
  sqlite3_wal_hook(writer_.database().getHandle(), nullptr, nullptr);
}

// A failure is left for the writer to find: the log then only grows.
Clock::duration Checkpointer::step() {
  if (log_pages_ == 0) return kPause;
  own_.database().tryExec(file_ >= 0 ? "PRAGMA synchronous = NORMAL" : "PRAGMA synchronous = OFF");
  own_.database().tryExec("PRAGMA schema_version");  // a connection finds the log by reading
  if (log_pages_ >= kLongLogPages) {
    start_log_over();
    busy_until_ = after(kPause);
  } else if (Clock::now() >= busy_until_) {
    log_pages_ = 0;
    move_pages(SQLITE_CHECKPOINT_PASSIVE);
    const std::scoped_lock lock(writer_mutex_);
    keep_log_file_up_to(writer_, 32);
  }
  return kPause;
}

void Checkpointer::start_log_over() {
  for (int pass = 0; pass < kPassesBesideTheWriter; ++pass) {
    const bool is_held_by_a_query = move_pages(SQLITE_CHECKPOINT_PASSIVE) > kLongLogPages / 4;
    if (is_held_by_a_query && log_pages_ < kLongestLogPages) return;
    // SQLite would leave all of this to the last pass.
    if (file_ >= 0) fdatasync(file_);
  }
  const std::scoped_lock lock(writer_mutex_);
  own_.database().setBusyTimeout(log_pages_.exchange(1) < kLongestLogPages ? kShortWaitMs
                                                                           : kLongWaitMs);
  move_pages(SQLITE_CHECKPOINT_RESTART);
  keep_log_file_up_to(writer_, 256);  // writing over a file costs less than growing one
}

int Checkpointer::move_pages(int mode) {
  int in_log = 0;
  int moved = 0;
  sqlite3_wal_checkpoint_v2(own_.database().getHandle(), "main", mode, &in_log, &moved);
  return in_log - moved;
}

}  // namespace rayscope
