#include "store/store.h"

#include <SQLiteCpp/Column.h>
#include <sqlite3.h>

#include "base/counters.h"
#include "base/log.h"
#include "base/units.h"
#include "store/checkpointer.h"
#include "store/connection.h"
#include "store/schema.h"
#include "store/store_file.h"

namespace rayscope {
namespace {

constexpr std::size_t kIdleReaders = 8;

LossCounter disk_failures("store_left_its_disk",
                          "Times that a full or failing disk made the store move into memory.");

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
    : options_(std::move(options)),
      file_(std::move(file)),
      file_is_written_(writable),
      in_memory_(options_.path.empty()) {
  if (!writable) return;
  writer_ = std::make_unique<Connection>(options_.path, true);
  tasks_ = std::make_unique<TaskWriter>(*writer_);
  if (in_memory_) {
    create_schema(*writer_, false);
    write_facts(*writer_, options_.first_facts);
    return;
  }
  begin_log(*writer_);
  writer_->execute(fmt::format("PRAGMA synchronous = {}; PRAGMA cache_size = -32000",
                               options_.is_recording ? "NORMAL" : "OFF"));
  checkpointer_ = std::make_unique<Checkpointer>(
      options_.path, options_.is_recording ? file_.get() : -1, *writer_, writer_mutex_);
}

Store::~Store() = default;

Result<std::unique_ptr<Store>> Store::open(StoreOptions options) {
  const std::string path = options.path;
  try {
    FileDescriptor file;
    if (!path.empty()) {
      TRY_ASSIGN(file, claim_store_file(path, options.first_facts));
    }
    return std::unique_ptr<Store>(new Store(std::move(options), std::move(file), true));
  } catch (const SQLite::Exception& error) {
    return store_error(path, error);
  }
}

Result<std::unique_ptr<Store>> Store::open_to_read(const std::string& path) {
  TRY_ASSIGN(FileDescriptor file, open_store_file(path));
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
    return read_on(*writer_, deadline, use);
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
    Moment moment{unix_ms(), has_ended()};
    if (moment.interrupted)
      moment.now_ms = integer_in(read_facts(connection)["last_seen_ms"]).value_or(0);
    Reader reader(connection, moment);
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
      [&](Connection& connection, TaskWriter&) { write_rows(connection, batch, is_recording()); });
}

Status Store::apply(std::span<const TaskUpdate> updates, TaskCensus* census) {
  return change([&](Connection&, TaskWriter& tasks) { tasks.apply(updates, census); });
}

Status Store::set_facts(const Facts& facts) {
  return change([&](Connection& connection, TaskWriter&) { write_facts(connection, facts); });
}

Result<TaskCensus> Store::begin_census() {
  TaskCensus census;
  TRY(change([&](Connection&, TaskWriter& tasks) { census = tasks.begin_census(); }));
  return census;
}

Status Store::end_census(const TaskCensus& census) {
  return change([&](Connection&, TaskWriter& tasks) { tasks.end_census(census); });
}

Result<std::int64_t> Store::trim(Resource resource, std::int64_t keep) {
  std::int64_t total = 0;
  std::int64_t deleted = 0;
  do {
    TRY(change([&](Connection& connection, TaskWriter& tasks) {
      deleted =
          resource == Resource::Tasks ? tasks.retire(keep) : trim_rows(connection, resource, keep);
    }));
    total += deleted;
  } while (deleted > 0 && resource == Resource::Tasks);
  return total;
}

Status Store::change(const std::function<void(Connection&, TaskWriter&)>& make) {
  const std::scoped_lock lock(writer_mutex_);
  if (!writer_) {
    return file_is_written_ ? Error{ErrorKind::Unavailable, "the server is stopping"}
                            : Error{ErrorKind::Internal, "this store is only read"};
  }
  try {
    try {
      transact(make);
    } catch (const SQLite::Exception& error) {
      if (in_memory_ || !is_disk_failure(error)) throw;
      move_into_memory(error.what());
      transact(make);
    }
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

void Store::move_into_memory(std::string_view reason) {
  auto memory = copy_into_memory(path());
  tasks_ = std::make_unique<TaskWriter>(*memory);
  abandoned_ = std::exchange(writer_, std::move(memory));
  in_memory_ = true;
  disk_failures.add();
  const std::scoped_lock lock(readers_mutex_);
  idle_readers_.clear();
  trouble_ = fmt::format("{} stopped at {}: {} ({}).",
                         options_.is_recording ? "Recording" : "Writing to disk",
                         format_local_time(unix_ms()), reason, path());
  log_error("{} Answers now come from memory.", trouble_);
}

void Store::stop_checkpoints() {
  const std::scoped_lock lock(checkpointer_mutex_);
  checkpointer_.reset();
}

void Store::explain_to_abandoned_file() {
  if (!in_memory_) return;
  stop_checkpoints();
  const std::scoped_lock lock(writer_mutex_);
  if (!abandoned_) return;
  try {
    write_facts(*abandoned_, {{"trouble", trouble()}});
    abandoned_.reset();
  } catch (const SQLite::Exception&) {
    abandoned_->reset_statements();  // there may be room next time
  }
}

void Store::end_log() {
  explain_to_abandoned_file();
  stop_checkpoints();
  const std::scoped_lock lock(writer_mutex_);
  if (in_memory_ || !writer_) return;
  writer_->database().tryExec("PRAGMA wal_checkpoint(PASSIVE)");
  const std::scoped_lock readers(readers_mutex_);
  idle_readers_.clear();
  writer_->database().tryExec("PRAGMA busy_timeout = 100; PRAGMA journal_mode = OFF");
  tasks_.reset();
  writer_.reset();
}

bool Store::has_ended() const {
  return !file_is_written_ && !is_claimed(file_);
}

std::string Store::trouble() const {
  const std::scoped_lock lock(readers_mutex_);
  return trouble_;
}

}  // namespace rayscope
