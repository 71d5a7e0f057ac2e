#include "store/store.h"

#include <SQLiteCpp/Transaction.h>
#include <sqlite3.h>

#include "store/connection.h"
#include "store/schema.h"

namespace rayscope {
namespace {

constexpr std::size_t kIdleReaders = 4;

Status read_on(Connection& connection, Deadline deadline, const std::function<void(Reader&)>& use) {
  Status status;
  try {
    connection.execute("BEGIN");
    connection.set_deadline(deadline);
    Reader reader(connection, unix_ms());
    use(reader);
  } catch (const SQLite::Exception& error) {
    status = Clock::now() >= deadline
                 ? fail(ErrorKind::Timeout,
                        "the query took longer than its timeout. Narrow it, or raise the timeout.")
                 : fail(ErrorKind::Internal, "cannot read the store: {}", error.what());
  }
  connection.set_deadline(Deadline::max());
  connection.reset_statements();
  connection.database().tryExec("ROLLBACK");
  return status;
}

}  // namespace

Store::Store(std::string path)
    : path_(std::move(path)), writer_(std::make_unique<Connection>(path_, true)), tasks_(*writer_) {
  if (!path_.empty()) {
    writer_->execute(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; PRAGMA cache_size = -16000;"
        "PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 33554432");
  }
  create_schema(*writer_, !path_.empty());
}

Store::~Store() = default;

Result<std::unique_ptr<Store>> Store::open(const std::string& path) {
  try {
    return std::unique_ptr<Store>(new Store(path));
  } catch (const SQLite::Exception& error) {
    return fail(ErrorKind::Internal, "cannot open the store {}: {}", path, error.what());
  }
}

Status Store::read(Deadline deadline, const std::function<void(Reader&)>& use) {
  if (path_.empty()) {
    const std::scoped_lock lock(writer_mutex_);
    return read_on(*writer_, deadline, use);
  }
  try {
    std::unique_ptr<Connection> reader = borrow_reader();
    Status status = read_on(*reader, deadline, use);
    return_reader(std::move(reader));
    return status;
  } catch (const SQLite::Exception& error) {
    return fail(ErrorKind::Internal, "cannot open the store {}: {}", path_, error.what());
  }
}

Status Store::write(const RowBatch& batch) {
  return transact([&] { write_rows(*writer_, batch); });
}

Status Store::apply(std::span<const TaskUpdate> updates, TaskCensus* census) {
  return transact([&] { tasks_.apply(updates, census); });
}

Result<TaskCensus> Store::begin_census() {
  TaskCensus census;
  TRY(transact([&] { census = tasks_.begin_census(); }));
  return census;
}

Status Store::end_census(const TaskCensus& census) {
  return transact([&] { tasks_.end_census(census); });
}

Result<std::int64_t> Store::trim(Resource resource, std::int64_t keep) {
  std::int64_t deleted = 0;
  TRY(transact([&] {
    deleted =
        resource == Resource::Tasks ? tasks_.retire(keep) : trim_rows(*writer_, resource, keep);
  }));
  return deleted;
}

Status Store::transact(const std::function<void()>& change) {
  const std::scoped_lock lock(writer_mutex_);
  try {
    writer_->execute("BEGIN IMMEDIATE");
    change();
    writer_->reset_statements();
    writer_->execute("COMMIT");
    return {};
  } catch (const std::exception& error) {
    writer_->reset_statements();
    writer_->database().tryExec("ROLLBACK");
    tasks_.forget();
    return fail(ErrorKind::Internal, "cannot write to the store: {}", error.what());
  }
}

std::unique_ptr<Connection> Store::borrow_reader() {
  {
    const std::scoped_lock lock(readers_mutex_);
    if (!idle_readers_.empty()) {
      std::unique_ptr<Connection> reader = std::move(idle_readers_.back());
      idle_readers_.pop_back();
      return reader;
    }
  }
  return std::make_unique<Connection>(path_, false);
}

void Store::return_reader(std::unique_ptr<Connection> reader) {
  const std::scoped_lock lock(readers_mutex_);
  if (idle_readers_.size() < kIdleReaders) idle_readers_.push_back(std::move(reader));
}

}  // namespace rayscope
