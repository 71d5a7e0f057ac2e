#include "store/store.h"

#include <SQLiteCpp/Column.h>
#include <absl/cleanup/cleanup.h>
#include <sqlite3.h>

#include "base/log.h"
#include "base/units.h"
#include "store/blocks/task_id_index.h"
#include "store/connection.h"
#include "store/file/checkpointer.h"
#include "store/file/retention.h"
#include "store/file/store_file.h"
#include "store/migrations/migration.h"
#include "store/schema.h"
#include "store/writer.h"

namespace rayscope {
namespace {

constexpr std::size_t kIdleReaders = 8;
// The disk space that an empty store and its first writes need.
constexpr std::int64_t kRoomToStart = 1 << 20;
constexpr std::int64_t kMaxBytesOfRetiredCounts = 8 << 20;  // in a store with no cap
constexpr std::int64_t kMaxBytesInMemory = 256 << 20;       // of a paused recording
constexpr int kShrinkStepsPerWrite = 100;

bool is_disk_failure(const SQLite::Exception& error) {
  const int code = error.getErrorCode();
  return is_damage(error) || code == SQLITE_FULL || code == SQLITE_IOERR ||
         code == SQLITE_READONLY || code == SQLITE_CANTOPEN;
}

Error store_error(const std::string& path, const SQLite::Exception& error) {
  if (is_damage(error))
    return invalid("{} is damaged ({}). It was left as it is.", path, error.what());
  return fail(ErrorKind::Internal, "cannot use the store {}: {}", path, error.what());
}

// The journal is turned off first, because a rollback journal that a kill leaves behind would lock
// out every read-only connection. The change of mode only rewrites the header, so it needs none.
void enable_write_ahead_log(Connection& writer) {
  const auto mode = [&](const char* pragma) {
    return writer.database().execAndGet(pragma).getString();
  };
  if (mode("PRAGMA journal_mode") == "wal") return;
  writer.execute("PRAGMA journal_mode = OFF");
  if (mode("PRAGMA journal_mode = WAL") != "wal")
    throw SQLite::Exception("its file system cannot hold a write-ahead log");
}

}  // namespace

Store::Store(StoreOptions options, FileDescriptor file, bool writable)
    : options_(std::move(options)),
      file_(std::move(file)),
      is_writer_(writable),
      file_task_ids_(std::make_shared<TaskIdIndex>()) {}

Store::~Store() = default;

Result<std::unique_ptr<Store>> Store::open(StoreOptions options) {
  std::unique_ptr<Store> store(new Store(std::move(options), {}, true));
  try {
    TRY(store->start_writing());
    return store;
  } catch (const SQLite::Exception& error) {
    return store_error(store->path(), error);
  }
}

Status Store::start_writing() {
  const MutexLock file_lock(file_mutex_);
  if (path().empty()) {
    const MutexLock memory_lock(memory_mutex_);
    memory_ = new_memory_database();
    write_facts(memory_->connection(), options_.first_facts);
    in_memory_ = true;
    return {};
  }
  if (access(path().c_str(), F_OK) == 0 || free_bytes_beside(path()) >= kRoomToStart)
    return open_file();
  move_into_memory("the disk is full");
  return {};
}

Status Store::open_file() {
  if (!file_) {
    TRY_ASSIGN(file_, claim_store_file(path(), options_.first_facts));
  }
  file_writer_ = std::make_unique<Writer>(path(), file_task_ids_);
  Connection& connection = file_writer_->connection();
  Migration migration(connection, path());
  TRY(migration.check());
  enable_write_ahead_log(connection);
  // By default, some builds of SQLite overwrite each freed page, which logs all that is deleted.
  connection.execute("PRAGMA cache_size = -8000; PRAGMA secure_delete = FAST");
  TRY(migration.upgrade());
  file_writer_->clear_caches();
  connection.execute(options_.is_recording ? "PRAGMA synchronous = NORMAL"
                                           : "PRAGMA synchronous = OFF");
  checkpointer_ = std::make_unique<Checkpointer>(path(), options_.is_recording ? file_.get() : -1,
                                                 connection, file_mutex_);
  return {};
}

std::unique_ptr<Writer> Store::new_memory_database() const {
  auto memory = std::make_unique<Writer>("", nullptr);
  if (cap().total > 0) memory->connection().execute("PRAGMA auto_vacuum = INCREMENTAL");
  create_schema(memory->connection(), !path().empty());
  return memory;
}

Result<std::unique_ptr<Store>> Store::open_to_read(const std::string& path) {
  TRY_ASSIGN(FileDescriptor file, open_store_file(path));
  if (is_written_elsewhere(path, file)) {
    return invalid(
        "{} is being written by another host, and cannot be read safely over the network. Ask "
        "its cluster with --address, or export it on that host.",
        path);
  }
  return std::unique_ptr<Store>(
      new Store({.path = path, .is_recording = true}, std::move(file), false));
}

Status Store::read(Deadline deadline, const std::function<void(Reader&)>& use) {
  return read_with(deadline, use, false);
}

Status Store::read_on_own_connection(Deadline deadline, const std::function<void(Reader&)>& use) {
  return read_with(deadline, use, true);
}

Status Store::read_with(Deadline deadline, const std::function<void(Reader&)>& use,
                        bool own_connection) {
  if (in_memory_) {
    const MutexLock lock(memory_mutex_);
    if (memory_) return read_on(memory_->connection(), deadline, use);
  }
  ReadConnection reader;
  if (!own_connection) {
    const MutexLock lock(readers_mutex_);
    if (!idle_readers_.empty()) {
      reader = std::move(idle_readers_.back());
      idle_readers_.pop_back();
    }
  }
  try {
    if (!reader.connection || (!reader.sees_writers && !has_ended())) {
      reader = connect_to_read(path());
      // Every write empties a reader's cache anyway, and there may be a hundred readers.
      if (is_writer_) reader.connection->execute("PRAGMA cache_size = -256");
      reader.connection->use_task_ids(file_task_ids_);
    }
    if (own_connection) reader.connection->execute("PRAGMA temp_store = MEMORY");
  } catch (const SQLite::Exception& error) {
    return store_error(path(), error);
  }
  Status status = read_on(*reader.connection, deadline, use);
  const MutexLock lock(readers_mutex_);
  if (!own_connection && idle_readers_.size() < kIdleReaders)
    idle_readers_.push_back(std::move(reader));
  return status;
}

Status Store::read_on(Connection& connection, Deadline deadline,
                      const std::function<void(Reader&)>& use) const {
  const absl::Cleanup end_transaction = [&] {
    connection.set_deadline(Deadline::max());
    connection.reset_statements();
    connection.database().tryExec("ROLLBACK");
  };
  try {
    connection.execute("BEGIN");
    // This is done for each read, because a server may upgrade the file at any time.
    if (!is_writer_) {
      Migration migration(connection, path());
      TRY(migration.check());
      connection.set_has_task_blocks(true);
      migration.add_views();
    }
    connection.set_deadline(deadline);
    ViewTime view_time{unix_ms(), has_ended()};
    if (view_time.interrupted)
      view_time.now_ms = integer_in(read_facts(connection)["last_seen_ms"]).value_or(0);
    Reader reader(connection, view_time);
    use(reader);
    return {};
  } catch (const SQLite::Exception& error) {
    if (Clock::now() < deadline) return store_error(path(), error);
    return fail(ErrorKind::Timeout,
                "the query took longer than its timeout. Narrow it, or raise the timeout.");
  }
}

void Store::close_idle_readers() {
  std::vector<ReadConnection> idle;  // closed after the lock is released
  const MutexLock lock(readers_mutex_);
  idle.swap(idle_readers_);
}

Result<Facts> Store::facts() {
  Facts facts;
  TRY(read(after(30s), [&](Reader& reader) { facts = read_facts(reader.connection()); }));
  return facts;
}

Status Store::write(const RowBatch& batch) {
  return change(
      [&](Connection& connection, TaskWriter&) { write_rows(connection, batch, keeps_history()); });
}

Status Store::apply(std::span<const TaskUpdate> updates, FullTaskScan* scan) {
  return change([&](Connection&, TaskWriter& tasks) { tasks.apply(updates, scan); });
}

Status Store::set_facts(const Facts& facts) {
  return change([&](Connection& connection, TaskWriter&) { write_facts(connection, facts); });
}

Result<FullTaskScan> Store::begin_full_scan() {
  FullTaskScan scan;
  TRY(change([&](Connection&, TaskWriter& tasks) { scan = tasks.begin_full_scan(); }));
  return scan;
}

Status Store::end_full_scan(const FullTaskScan& scan) {
  return change([&](Connection&, TaskWriter& tasks) { tasks.end_full_scan(scan); });
}

Result<std::int64_t> Store::trim(Resource resource, std::int64_t keep) {
  std::int64_t total = 0;
  std::int64_t deleted = 0;
  do {
    TRY(change([&](Connection& connection, TaskWriter& tasks) {
      deleted = resource == Resource::Tasks ? tasks.retire(keep) : trim_events(connection, keep);
      if (resource == Resource::Tasks && deleted == 0 && total > 0)
        tasks.fold_counts(kMaxBytesOfRetiredCounts);
    }));
    total += deleted;
  } while (deleted > 0 && resource == Resource::Tasks);
  return total;
}

Status Store::change(const Change& make) {
  if (!is_writer_) return Error{ErrorKind::Internal, "this store is only read"};
  try {
    // This repeats only if the store moves between its file and memory.
    while (!(in_memory_ && try_change_in_memory(make))) {
      const MutexLock lock(file_mutex_);
      if (in_memory_) continue;
      if (!file_writer_) return Error{ErrorKind::Unavailable, "the server is stopping"};
      try {
        file_writer_->transact(make);
        keep_file_within_cap();
        break;
      } catch (const SQLite::Exception& error) {
        if (!is_disk_failure(error)) throw;
        move_into_memory(error.what(), !is_damage(error));
      }
    }
    return {};
  } catch (const std::exception& error) {
    return fail(ErrorKind::Internal, "cannot write to the store: {}", error.what());
  }
}

// Returns false, having changed nothing, if the store has moved or is moving back to its file.
bool Store::try_change_in_memory(const Change& make) {
  std::string problem;
  {
    const MutexLock lock(memory_mutex_);
    if (!memory_ || is_resuming_) return false;
    memory_->transact(make);
    if (cap().total == 0) return true;
    const std::int64_t limit = std::min(cap().file_bytes(), kMaxBytesInMemory);
    try {
      for (int step = 0; step < kShrinkStepsPerWrite; ++step) {
        if (!memory_->shrink_once(database_bytes(memory_->connection()), limit)) break;
      }
      return true;
    } catch (const std::exception& error) {
      problem = error.what();
    }
  }
  log_error("cannot keep {} within its cap: {}", path(), problem);
  return true;
}

// The writer does this after each write, because no timer keeps up with every rate of writing. That
// write has already succeeded, so an error here is only logged.
void Store::keep_file_within_cap() {
  if (cap().total == 0) return;
  try {
    const bool was_over_cap = file_writer_->cannot_shrink();
    for (int step = 0;; ++step) {
      const std::int64_t bytes = database_bytes(file_writer_->connection());
      const int code =
          checkpointer_ ? checkpointer_->keep_log_within(cap().log_bytes(bytes)) : SQLITE_OK;
      if (code != SQLITE_OK) {
        return move_into_memory(code == SQLITE_BUSY
                                    ? "a long query kept its write-ahead log from being emptied"
                                    : sqlite3_errstr(code),
                                code != SQLITE_CORRUPT);
      }
      if (step == kShrinkStepsPerWrite || !file_writer_->shrink_once(bytes, cap().file_bytes()))
        break;
    }
    if (!was_over_cap && file_writer_->cannot_shrink()) {
      log_warning("what is live does not fit the cap of {} on {}",
                  format_size(static_cast<double>(cap().total)), path());
    }
  } catch (const std::exception& error) {
    log_error("cannot keep {} within its cap: {}", path(), error.what());
  }
}

void Store::stop_checkpoints() {
  std::unique_ptr<Checkpointer> stopped;  // destroyed after the lock is released, as it takes it
  const MutexLock lock(file_mutex_);
  stopped.swap(checkpointer_);
}

void Store::end_log() {
  try_to_resume();
  const MutexLock reopen_lock(reopen_mutex_);
  has_closed_ = true;
  stop_checkpoints();
  const MutexLock lock(file_mutex_);
  if (in_memory_ || !file_writer_) return;
  SQLite::Database& database = file_writer_->connection().database();
  database.tryExec("PRAGMA wal_checkpoint(PASSIVE)");
  close_idle_readers();
  database.tryExec("PRAGMA busy_timeout = 100; PRAGMA journal_mode = OFF");
  file_writer_.reset();
}

void Store::give_up_file() {
  const MutexLock lock(file_mutex_);
  if (!file_writer_) give_up_claim(file_);
}

bool Store::has_ended() const {
  return !is_writer_ && !is_claimed(file_) && !is_marked_live(path());
}

}  // namespace rayscope
