// The part of Store that moves into memory when the disk fails, and back into the file later.

#include <SQLiteCpp/Backup.h>
#include <absl/cleanup/cleanup.h>
#include <unistd.h>

#include "base/counters.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "store/file/checkpointer.h"
#include "store/file/memory_copy.h"
#include "store/file/retention.h"
#include "store/file/store_file.h"
#include "store/store.h"
#include "store/writer.h"

namespace rayscope {
namespace {

// The extra space that resuming requires, so that the disk is not full again at once.
constexpr std::int64_t kSpareBytes = 4 << 20;
constexpr auto kPlausibleResume = 1s;

LossCounter disk_failures("store_left_its_disk",
                          "Times that a full or failing disk made the store move into memory.");

}  // namespace

void Store::move_into_memory(std::string_view reason, bool file_is_intact) {
  std::unique_ptr<Writer> memory = new_memory_database();
  const bool is_copied = file_writer_ && copy_into_memory(path(), memory->connection());
  memory->clear_caches();
  if (!is_copied) write_facts(memory->connection(), options_.first_facts);
  may_resume_ = file_is_intact && (is_copied || !file_writer_);
  pause_is_recorded_ = false;
  const std::string message = fmt::format("{} stopped at {}: {} ({}).",
                                          options_.is_recording ? "Recording" : "Writing to disk",
                                          format_local_time(unix_ms()), reason, path());
  {
    const MutexLock memory_lock(memory_mutex_);
    const MutexLock readers_lock(readers_mutex_);
    memory_ = std::move(memory);
    pause_message_ = message;
    in_memory_ = true;
  }
  mark_paused(file_, true);
  close_idle_readers();
  disk_failures.add();
  log_error("{} Answers now come from memory.", message);
}

void Store::try_to_resume() {
  if (!in_memory_ || path().empty()) return;
  const MutexLock reopen_lock(reopen_mutex_);
  if (has_closed_ || !in_memory_) return;
  // Someone may have deleted the file to make room. The space is freed only once we close it.
  const bool is_deleted = access(path().c_str(), F_OK) != 0;
  if (is_deleted) stop_checkpoints();
  const MutexLock file_lock(file_mutex_);
  if (is_deleted) {
    file_writer_.reset();
    file_ = {};
  }
  std::int64_t bytes = 0;
  {
    const MutexLock memory_lock(memory_mutex_);
    // The agents will ship their logs again from the start.
    if (is_deleted) memory_->connection().execute("DELETE FROM log_files; DELETE FROM log_chunks");
    bytes = database_bytes(memory_->connection());
  }
  const auto began = Clock::now();
  // Everything may be written twice: first to the write-ahead log, and then to the file.
  if ((may_resume_ || is_deleted) && began >= next_resume_ &&
      free_bytes_beside(path()) >= 2 * bytes + kSpareBytes) {
    const Status resumed = move_into_file();
    if (resumed) return log_info("writing to {} again", path());
    log_warning("cannot write to {} yet: {}", path(), resumed.error().message);
    next_resume_ = after(failed_resumes_.rest_after(Clock::now() - began, kPlausibleResume));
  }
  record_pause_in_file();
}

Status Store::move_into_file() {
  const absl::Cleanup allow_changes = [this] {
    const MutexLock lock(memory_mutex_);
    is_resuming_ = false;
  };
  try {
    if (!checkpointer_) TRY(open_file());
    if (checkpointer_->empty_log(50ms) != 0)
      return Error{ErrorKind::Unavailable, "its write-ahead log cannot be emptied"};
    // The file is written from a snapshot, so that readers can keep using memory meanwhile.
    Connection snapshot("", true);
    {
      const MutexLock lock(memory_mutex_);
      is_resuming_ = true;
      SQLite::Backup(snapshot.database(), memory_->connection().database()).executeStep();
    }
    file_writer_->transact([&](Connection& file, TaskWriter& tasks) {
      merge_into_file(snapshot, file, tasks);
      // A new id makes the agents ask for their logs' offsets again, and ship what is missing.
      write_facts(file, {{"store_id", random_hex(8)}});
    });
  } catch (const SQLite::Exception& error) {
    if (checkpointer_) checkpointer_->empty_log(0ms);  // frees the space of the failed write
    return Error{ErrorKind::Unavailable, error.what()};
  }
  {
    const MutexLock memory_lock(memory_mutex_);
    const MutexLock readers_lock(readers_mutex_);
    in_memory_ = false;
    memory_.reset();
    pause_message_.clear();
  }
  mark_paused(file_, false);
  keep_file_within_cap();
  return {};
}

// If the server ends before there is room, this tells later readers why the recording stops.
// Resuming replaces all the facts, so the note then disappears.
void Store::record_pause_in_file() {
  if (pause_is_recorded_ || !file_writer_) return;
  Connection& file = file_writer_->connection();
  try {
    const std::string earlier(text_in(read_facts(file)["trouble"]));
    write_facts(file, {{"trouble", fmt::format("{}{}{} Tasks, samples and logs from the time that "
                                               "followed may be missing.",
                                               earlier, earlier.empty() ? "" : " ", trouble())}});
    pause_is_recorded_ = true;
  } catch (const SQLite::Exception&) {
    file.reset_statements();  // there may be room next time
  }
}

bool Store::is_paused() const {
  return is_writer_ ? in_memory_ && !path().empty() : is_marked_paused(file_);
}

std::string Store::trouble() const {
  if (!is_writer_)
    return is_paused() ? "Recording is paused, so this is out of date. Ask the cluster." : "";
  const MutexLock lock(readers_mutex_);
  return pause_message_;
}

}  // namespace rayscope
