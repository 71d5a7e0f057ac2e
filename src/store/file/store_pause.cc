// The part of Store that leaves a failing disk for memory, and comes back to it.

#include <filesystem>

#include "base/counters.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "store/file/checkpointer.h"
#include "store/file/memory_copy.h"
#include "store/file/retention.h"
#include "store/file/store_file.h"
#include "store/store.h"

namespace rayscope {
namespace {

// So that the disk is not full again at once.
constexpr std::int64_t kSpareBytes = 4 << 20;
constexpr int kRestPerFailedTry = 20;

LossCounter disk_failures("store_left_its_disk",
                          "Times that a full or failing disk made the store move into memory.");

}  // namespace

void Store::move_into_memory(std::string_view reason, bool file_is_sound) {
  begin_in_memory();
  const bool is_copied = file_writer_ && copy_into_memory(path(), *memory_);
  if (!is_copied) write_facts(*memory_, options_.first_facts);
  may_resume_ = file_is_sound && (is_copied || !file_writer_);
  file_knows_why_ = false;
  mark_paused(file_, true);
  disk_failures.add();
  const std::scoped_lock lock(readers_mutex_);
  idle_readers_.clear();
  stop_ = fmt::format("{} stopped at {}: {} ({}).",
                      options_.is_recording ? "Recording" : "Writing to disk",
                      format_local_time(unix_ms()), reason, path());
  log_error("{} Answers now come from memory.", stop_);
}

void Store::try_to_resume() {
  if (!in_memory_ || path().empty()) return;
  const std::scoped_lock file_lock(file_mutex_);
  if (has_closed_ || !in_memory_) return;
  // Someone may have deleted it to make room, which is freed only once it is closed.
  const bool is_deleted = access(path().c_str(), F_OK) != 0;
  if (is_deleted) stop_checkpoints();
  const std::scoped_lock lock(writer_mutex_);
  if (is_deleted) {
    file_writer_.reset();
    file_ = {};
    memory_->execute("DELETE FROM log_files; DELETE FROM log_chunks");  // to be shipped anew
  }
  const auto began = Clock::now();
  // All of it may go into the write-ahead log first, and then into the file.
  if ((may_resume_ || is_deleted) && began >= next_try_ &&
      free_bytes_beside(path()) >= 2 * database_bytes(*memory_) + kSpareBytes) {
    const Status resumed = move_into_file();
    if (resumed) return log_info("writing to {} again", path());
    log_warning("cannot write to {} yet: {}", path(), resumed.error().message);
    next_try_ = after((Clock::now() - began) * kRestPerFailedTry);
  }
  tell_file_why();
}

Status Store::move_into_file() {
  try {
    if (!checkpointer_) TRY(open_file());
    if (checkpointer_->empty_log(50ms) != 0)
      return Error{ErrorKind::Unavailable, "its write-ahead log cannot be emptied"};
    file_writer_->execute("BEGIN IMMEDIATE");
    merge_into_file(*memory_, *file_writer_);
    // Agents then ask where each log goes on, and ship what was written meanwhile.
    write_facts(*file_writer_, {{"store_id", random_hex(8)}});
    file_writer_->reset_statements();
    file_writer_->execute("COMMIT");
  } catch (const SQLite::Exception& error) {
    memory_->reset_statements();
    if (file_writer_) {
      file_writer_->reset_statements();
      file_writer_->database().tryExec("ROLLBACK");
    }
    if (checkpointer_) checkpointer_->empty_log(0ms);  // gives the room back
    return Error{ErrorKind::Unavailable, error.what()};
  }
  write_to(*file_writer_);
  in_memory_ = false;
  memory_.reset();
  mark_paused(file_, false);
  std::unique_lock lock(readers_mutex_);
  stop_.clear();
  lock.unlock();
  keep_within_cap();
  return {};
}

// For the case that the server ends before there is room. Resuming replaces all of the facts.
void Store::tell_file_why() {
  if (file_knows_why_ || !file_writer_) return;
  try {
    const std::string earlier(text_in(read_facts(*file_writer_)["trouble"]));
    write_facts(*file_writer_,
                {{"trouble", fmt::format("{}{}{} Tasks, samples and logs from the time that "
                                         "followed may be missing.",
                                         earlier, earlier.empty() ? "" : " ", trouble())}});
    file_knows_why_ = true;
  } catch (const SQLite::Exception&) {
    file_writer_->reset_statements();  // there may be room next time
  }
}

bool Store::is_paused() const {
  return file_is_written_ ? in_memory_ && !path().empty() : is_marked_paused(file_);
}

std::string Store::trouble() const {
  if (!file_is_written_)
    return is_paused() ? "Recording is paused, so this is out of date. Ask the cluster." : "";
  const std::scoped_lock lock(readers_mutex_);
  return stop_;
}

}  // namespace rayscope
