#include "store/store.h"

#include <SQLiteCpp/Column.h>
#include <sqlite3.h>

#include "base/log.h"
#include "base/units.h"
#include "store/connection.h"
#include "store/file/checkpointer.h"
#include "store/file/retention.h"
#include "store/file/store_file.h"
#include "store/schema.h"

namespace rayscope {
namespace {

constexpr std::size_t kIdleReaders = 8;
// An empty store and its first writes.
constexpr std::int64_t kRoomToStart = 1 << 20;
constexpr std::int64_t kMaxBytesOfRetiredCounts = 8 << 20;  // in a store with no cap
constexpr std::int64_t kMaxBytesInMemory = 256 << 20;       // of a paused recording
constexpr int kShrinkStepsPerWrite = 100;
constexpr int kRestPerFutileShrink = 20;

bool is_damage(const SQLite::Exception& error) {
  return error.getErrorCode() == SQLITE_CORRUPT || error.getErrorCode() == SQLITE_NOTADB;
}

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

// A rollback journal must never exist: one that a kill leaves behind keeps every reader out. The
// change of mode only rewrites the file's header, and needs none.
void begin_log(Connection& writer) {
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
    : options_(std::move(options)), file_(std::move(file)), file_is_written_(writable) {}

Store::~Store() = default;

Result<std::unique_ptr<Store>> Store::open(StoreOptions options) {
  std::unique_ptr<Store> store(new Store(std::move(options), {}, true));
  const std::string& path = store->path();
  try {
    if (path.empty()) {
      store->begin_in_memory();
      write_facts(*store->memory_, store->options_.first_facts);
    } else if (access(path.c_str(), F_OK) != 0 && free_bytes_beside(path) < kRoomToStart) {
      store->move_into_memory("the disk is full");
    } else {
      TRY(store->open_file());
      store->write_to(*store->file_writer_);
    }
    return store;
  } catch (const SQLite::Exception& error) {
    return store_error(path, error);
  }
}

Status Store::open_file() {
  if (!file_) {
    TRY_ASSIGN(file_, claim_store_file(path(), options_.first_facts));
  }
  file_writer_ = std::make_unique<Connection>(path(), true);
  begin_log(*file_writer_);
  // Some builds of SQLite overwrite each page that they free, and so log all that is deleted.
  file_writer_->execute(fmt::format(
      "PRAGMA synchronous = {}; PRAGMA cache_size = -32000; PRAGMA secure_delete = FAST",
      options_.is_recording ? "NORMAL" : "OFF"));
  checkpointer_ = std::make_unique<Checkpointer>(path(), options_.is_recording ? file_.get() : -1,
                                                 *file_writer_, writer_mutex_);
  return {};
}

void Store::begin_in_memory() {
  memory_ = std::make_unique<Connection>("", true);
  if (cap().total > 0) memory_->execute("PRAGMA auto_vacuum = INCREMENTAL");
  create_schema(*memory_, !path().empty());
  write_to(*memory_);
  in_memory_ = true;
}

void Store::write_to(Connection& connection) {
  tasks_ = std::make_unique<TaskWriter>(connection);
  writer_ = &connection;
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
  return read_file(deadline, use, false);
}

Status Store::read_apart(Deadline deadline, const std::function<void(Reader&)>& use) {
  return read_file(deadline, use, true);
}

Status Store::read_file(Deadline deadline, const std::function<void(Reader&)>& use, bool apart) {
  if (in_memory_) {
    const std::scoped_lock lock(writer_mutex_);
    if (in_memory_) return read_on(*memory_, deadline, use);
  }
  std::unique_ptr<Connection> reader;
  std::unique_lock lock(readers_mutex_);
  if (!apart && !idle_readers_.empty()) {
    reader = std::move(idle_readers_.back());
    idle_readers_.pop_back();
  }
  lock.unlock();
  try {
    if (!reader) {
      reader = std::make_unique<Connection>(path(), false);
      // Every write empties a reader's cache anyway, and there may be a hundred readers.
      if (file_is_written_) reader->execute("PRAGMA cache_size = -256");
    }
    if (apart) reader->execute("PRAGMA temp_store = MEMORY");
  } catch (const SQLite::Exception& error) {
    return store_error(path(), error);
  }
  Status status = read_on(*reader, deadline, use);
  lock.lock();
  if (!apart && idle_readers_.size() < kIdleReaders) idle_readers_.push_back(std::move(reader));
  return status;
}

Status Store::read_on(Connection& connection, Deadline deadline,
                      const std::function<void(Reader&)>& use) const {
  Status status;
  try {
    connection.execute("BEGIN");
    connection.set_deadline(deadline);
    ViewTime view_time{unix_ms(), has_ended()};
    if (view_time.interrupted)
      view_time.now_ms = integer_in(read_facts(connection)["last_seen_ms"]).value_or(0);
    Reader reader(connection, view_time);
    use(reader);
  } catch (const SQLite::Exception& error) {
    status = Clock::now() >= deadline
                 ? fail(ErrorKind::Timeout,
                        "the query took longer than its timeout. Narrow it, or raise the timeout.")
                 : store_error(path(), error);
  }
  connection.set_deadline(Deadline::max());
  connection.reset_statements();
  connection.database().tryExec("ROLLBACK");
  return status;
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

Status Store::change(const std::function<void(Connection&, TaskWriter&)>& make) {
  const std::scoped_lock lock(writer_mutex_);
  if (writer_ == nullptr) {
    return file_is_written_ ? Error{ErrorKind::Unavailable, "the server is stopping"}
                            : Error{ErrorKind::Internal, "this store is only read"};
  }
  try {
    try {
      transact(make);
    } catch (const SQLite::Exception& error) {
      if (in_memory_ || !is_disk_failure(error)) throw;
      move_into_memory(error.what(), !is_damage(error));
      transact(make);
    }
    keep_within_cap();
    return {};
  } catch (const std::exception& error) {
    return fail(ErrorKind::Internal, "cannot write to the store: {}", error.what());
  }
}

void Store::transact(const std::function<void(Connection&, TaskWriter&)>& make) {
  try {
    writer_->execute("BEGIN IMMEDIATE");
    make(*writer_, *tasks_);
    writer_->reset_statements();
    writer_->execute("COMMIT");
  } catch (...) {
    writer_->reset_statements();
    writer_->database().tryExec("ROLLBACK");
    tasks_->forget();
    throw;
  }
}

// The writer does this itself, because no timer keeps up with every rate of writing. The write
// that came before has succeeded, so nothing here may fail it.
void Store::keep_within_cap() {
  if (cap().total == 0) return;
  try {
    for (int step = 0;; ++step) {
      const std::int64_t bytes = database_bytes(*writer_);
      if (const int code = checkpointer_ && !in_memory_
                               ? checkpointer_->keep_log_within(cap().log_bytes(bytes))
                               : SQLITE_OK;
          code != SQLITE_OK) {
        return move_into_memory(code == SQLITE_BUSY
                                    ? "a long query kept its write-ahead log from being emptied"
                                    : sqlite3_errstr(code),
                                code != SQLITE_CORRUPT);
      }
      const std::int64_t limit =
          in_memory_ ? std::min(cap().file_bytes(), kMaxBytesInMemory) : cap().file_bytes();
      const auto began = Clock::now();
      if (bytes <= limit) is_over_cap_ = false;
      if (bytes <= limit || began < next_shrink_ || step == kShrinkStepsPerWrite) return;
      bool has_shrunk = false;
      transact([&](Connection& connection, TaskWriter& tasks) {
        has_shrunk = shrink_database(connection, tasks, limit);
      });
      if (has_shrunk) continue;
      next_shrink_ = after((Clock::now() - began) * kRestPerFutileShrink);
      if (!std::exchange(is_over_cap_, true) && !in_memory_)
        log_warning("what is live does not fit the cap of {} on {}",
                    format_size(static_cast<double>(cap().total)), path());
    }
  } catch (const std::exception& error) {
    log_error("cannot keep {} within its cap: {}", path(), error.what());
  }
}

void Store::stop_checkpoints() {
  std::unique_lock lock(writer_mutex_);
  const auto stopped = std::move(checkpointer_);
  lock.unlock();  // its destructor takes the lock
}

void Store::end_log() {
  try_to_resume();
  const std::scoped_lock file_lock(file_mutex_);
  has_closed_ = true;
  stop_checkpoints();
  const std::scoped_lock lock(writer_mutex_);
  if (in_memory_ || !writer_) return;
  writer_->database().tryExec("PRAGMA wal_checkpoint(PASSIVE)");
  const std::scoped_lock readers(readers_mutex_);
  idle_readers_.clear();
  writer_->database().tryExec("PRAGMA busy_timeout = 100; PRAGMA journal_mode = OFF");
  tasks_.reset();
  writer_ = nullptr;
  file_writer_.reset();
}

bool Store::has_ended() const {
  return !file_is_written_ && !is_claimed(file_);
}

}  // namespace rayscope
