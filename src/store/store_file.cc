#include "store/store_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <filesystem>
#include <thread>

#include "base/log.h"
#include "base/system.h"
#include "base/text.h"
#include "store/connection.h"
#include "store/schema.h"

namespace rayscope {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t kApplicationId = 0x52617953;  // "RayS"
constexpr std::array kSuffixes = {"", "-wal", "-shm", "-journal"};

// The offsets are those of SQLite's file header.
Status check_header(const std::string& path, const FileDescriptor& file) {
  std::array<unsigned char, 100> header{};
  const ssize_t size = pread(file.get(), header.data(), header.size(), 0);
  if (size < 0) return invalid("cannot read {}: {}", path, errno_text());
  const auto number = [&](std::size_t at, std::size_t bytes) {
    std::uint32_t value = 0;
    for (std::size_t i = 0; i < bytes; ++i) value = value << 8U | header.at(at + i);
    return value;
  };
  if (size < std::ssize(header) ||
      !std::ranges::equal(std::span(header).first(15), std::string_view("SQLite format 3")) ||
      number(68, 4) != kApplicationId) {
    return invalid("{} is not a rayscope recording{}. `rayscope history` lists them.", path,
                   size == 0 ? ": it is empty" : "");
  }
  if (number(60, 4) > kFormatVersion) {
    return invalid("{} has format {}, and this rayscope reads up to {}. Upgrade rayscope.", path,
                   number(60, 4), kFormatVersion);
  }
  std::error_code error;
  if (!fs::exists(path + "-wal", error) &&
      fs::file_size(path, error) < std::uintmax_t{number(28, 4)} * number(16, 2)) {
    return invalid("{} is damaged: it is cut short. It was left as it is.", path);
  }
  return {};
}

// The file gets its name only when it is whole, and never takes another's.
Status make_whole(const std::string& path, const std::function<Status(const std::string&)>& fill) {
  const std::string unfinished = fmt::format("{}.{}.unfinished", path, random_hex(4));
  if (!FileDescriptor(open(unfinished.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600))) {
    return invalid("cannot write {}: {}", path, errno_text());
  }
  Status status;
  try {
    status = fill(unfinished);
  } catch (const SQLite::Exception& error) {
    status = fail(ErrorKind::Internal, "cannot write {}: {}", path, error.what());
  }
  std::error_code error;
  if (status && fs::exists(path, error)) status = invalid("{} exists already.", path);
  if (status && rename(unfinished.c_str(), path.c_str()) != 0)
    status = invalid("cannot write {}: {}", path, errno_text());
  remove_store_file(unfinished);
  return status;
}

}  // namespace

Result<FileDescriptor> open_store_file(const std::string& path) {
  FileDescriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file)
    return invalid("cannot read {}: {}. `rayscope history` lists the recordings.", path,
                   errno_text());
  TRY(check_header(path, file));
  return file;
}

Result<FileDescriptor> claim_store_file(const std::string& path, const Facts& first_facts) {
  if (access(path.c_str(), F_OK) != 0) {
    remove_store_file(path);  // the log of a deleted store would be taken for this one's
    TRY(make_whole(path, [&](const std::string& unfinished) -> Status {
      Connection connection(unfinished, true);
      connection.execute(fmt::format(
          "PRAGMA journal_mode = OFF; PRAGMA application_id = {}; PRAGMA user_version = {}",
          kApplicationId, kFormatVersion));
      create_schema(connection, true);
      write_facts(connection, first_facts);
      return {};
    }));
  }
  TRY_ASSIGN(FileDescriptor file, open_store_file(path));
  // Readers hold the lock for an instant, to see whether it is free.
  for (const Deadline deadline = after(1s);
       flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;) {
    if (Clock::now() > deadline) return invalid("another server is writing to {}.", path);
    std::this_thread::sleep_for(5ms);
  }
  return file;
}

bool is_claimed(const FileDescriptor& file) {
  if (flock(file.get(), LOCK_SH | LOCK_NB) != 0) return errno == EWOULDBLOCK;
  flock(file.get(), LOCK_UN);
  return false;
}

std::int64_t store_file_size(const std::string& path) {
  std::int64_t bytes = 0;
  for (const char* suffix : kSuffixes) {
    struct stat status{};
    if (stat((path + suffix).c_str(), &status) == 0) bytes += status.st_size;
  }
  return bytes;
}

void remove_store_file(const std::string& path) {
  for (const char* suffix : kSuffixes) unlink((path + suffix).c_str());
}

Status export_store(Store& store, const std::string& destination) {
  return make_whole(destination, [&](const std::string& unfinished) -> Status {
    const bool has_ended = store.has_ended();
    Connection source(store.path(), false);
    SQLite::Statement copy(source.database(), "VACUUM INTO ?");
    copy.bind(1, unfinished);
    copy.exec();
    if (!has_ended) {
      Connection(unfinished, true)
          .execute(fmt::format("PRAGMA journal_mode = OFF; DELETE FROM facts WHERE name = '{}'",
                               kEndingFact));
    }
    return {};
  });
}

std::unique_ptr<Connection> copy_into_memory(const std::string& path) {
  auto memory = std::make_unique<Connection>("", true);
  create_schema(*memory, true);
  try {
    SQLite::Statement attach(memory->database(), "ATTACH ? AS file");
    attach.bind(1, path);
    attach.exec();
    std::vector<std::string> tables = {"strings", "facts"};
    for (const ResourceSpec& spec : all_resources()) {
      if (spec.resource != Resource::Tasks) tables.push_back(table_of(spec));
    }
    std::string sql = "BEGIN;";
    for (const std::string& table : tables)
      sql += fmt::format("INSERT OR REPLACE INTO main.{0} SELECT * FROM file.{0};", table);
    memory->execute(
        sql +
        fmt::format(
            "INSERT INTO main.task_rows SELECT * FROM file.task_rows WHERE live = 1 OR seq > "
            "(SELECT max(seq) FROM file.task_rows) - {0};"
            "INSERT INTO main.task_counts SELECT {1}, 0, stored + retired FROM file.task_counts;"
            "INSERT INTO main.task_counts SELECT ifnull({2}, 0), count(*), 0 FROM main.task_rows "
            "WHERE true GROUP BY {1} "
            "ON CONFLICT DO UPDATE SET stored = excluded.stored, retired = retired - "
            "excluded.stored; COMMIT",
            kMaxTasksInMemory, join(kCountedColumns, ", "),
            join(kCountedColumns, ", 0), ifnull(")));
  } catch (const SQLite::Exception& error) {
    log_error("cannot read {}: {}", path, error.what());
    memory->database().tryExec("ROLLBACK");
  }
  memory->database().tryExec("DETACH file");
  return memory;
}

Facts read_facts(Connection& connection) {
  Facts facts;
  SQLite::Statement& statement = connection.prepared("SELECT name, value FROM facts");
  while (statement.executeStep())
    facts[statement.getColumn(0).getString()] = read_value(statement, 1);
  return facts;
}

void write_facts(Connection& connection, const Facts& facts) {
  for (const auto& [name, value] : facts) {
    SQLite::Statement& statement =
        connection.prepared("INSERT OR REPLACE INTO facts VALUES (?, ?)");
    statement.bind(1, name);
    bind_value(statement, 2, value);
    statement.exec();
  }
}

}  // namespace rayscope
