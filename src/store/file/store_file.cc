#include "store/file/store_file.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <filesystem>
#include <thread>

#include "base/system.h"
#include "base/text.h"
#include "store/connection.h"
#include "store/file/network_disk.h"
#include "store/migrations/migration.h"
#include "store/schema.h"

namespace rayscope {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t kApplicationId = 0x52617953;  // "RayS"
constexpr std::array kSuffixes = {"", "-wal", "-shm", "-journal"};
constexpr const char* kLiveSuffix = "-is-live";

// Locks on these bytes are signals to readers. SQLite's own locks are on others, from 1 GiB on.
constexpr off_t kClaimedByte = 0;
constexpr off_t kPausedByte = 2;  // not 1, as the kernel merges adjacent locks
// A live recording is written each second, and NFS may show a file's time a minute late.
constexpr auto kSilenceOfAWriter = 2min;

struct flock byte_lock(off_t byte, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

bool set_signal(const FileDescriptor& file, off_t byte, bool on) {
  struct flock lock = byte_lock(byte, on ? F_RDLCK : F_UNLCK);
  return fcntl(file.get(), F_OFD_SETLK, &lock) == 0;
}

bool has_signal(const FileDescriptor& file, off_t byte) {
  struct flock lock = byte_lock(byte, F_WRLCK);
  // NFS turns another reader's flock into a lock on the whole file.
  return fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK && lock.l_len == 1;
}

// Offsets in SQLite's file header.
constexpr std::size_t kPageSizeAt = 16;
constexpr std::size_t kPageCountAt = 28;
constexpr std::size_t kUserVersionAt = 60;
constexpr std::size_t kApplicationIdAt = 68;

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
      number(kApplicationIdAt, 4) != kApplicationId) {
    return invalid("{} is not a rayscope recording{}. `rayscope history` lists them.", path,
                   size == 0 ? ": it is empty" : "");
  }
  TRY(check_format(path, number(kUserVersionAt, 4)));
  std::error_code error;
  if (!fs::exists(path + "-wal", error) &&
      fs::file_size(path, error) <
          std::uintmax_t{number(kPageCountAt, 4)} * number(kPageSizeAt, 2)) {
    return invalid("{} is damaged: it is cut short. It was left as it is.", path);
  }
  return {};
}

// Fills a private temporary file, and renames it to `path` only once it is complete.
Status write_atomically(const std::string& path,
                        const std::function<Status(const std::string&)>& fill,
                        bool may_replace = false) {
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
  if (status && !may_replace && fs::exists(path, error))
    status = invalid("{} exists already.", path);
  if (status && rename(unfinished.c_str(), path.c_str()) != 0)
    status = invalid("cannot write {}: {}", path, errno_text());
  remove_store_file(unfinished);
  return status;
}

void compact_into(const std::string& path, const std::string& destination) {
  const ReadConnection source = connect_to_read(path);
  SQLite::Statement copy(source.connection->database(), "VACUUM INTO ?");
  copy.bind(1, destination);
  copy.exec();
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

// To read a file in WAL mode, SQLite normally creates a -wal and a -shm file beside it. Where that
// is impossible and they do not exist, no server has the file open, so no locks are needed.
ReadConnection connect_to_read(const std::string& path) {
  std::error_code ignored;
  const fs::path file = fs::canonical(path, ignored);
  const auto can_write = [](const fs::path& place) {
    return faccessat(AT_FDCWD, place.c_str(), W_OK, AT_EACCESS) == 0;
  };
  const bool has_log = fs::exists(file.native() + "-wal", ignored);
  if ((can_write(file) && can_write(file.parent_path())) ||
      (has_log && fs::exists(file.native() + "-shm", ignored))) {
    return {std::make_unique<Connection>(path, false)};
  }
  if (!has_log) return {std::make_unique<Connection>(path, false, "immutable=1"), false};
  // `immutable` would ignore the log. In exclusive mode, SQLite keeps the log's index in memory.
  auto connection = std::make_unique<Connection>(path, false, "vfs=unix-none");
  sqlite3_db_config(connection->database().getHandle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1,
                    nullptr);
  connection->execute("PRAGMA locking_mode = EXCLUSIVE");
  return {std::move(connection), false};
}

Result<FileDescriptor> claim_store_file(const std::string& path, const Facts& first_facts) {
  if (access(path.c_str(), F_OK) != 0) {
    remove_store_file(path);  // SQLite would apply a deleted store's log to the new file
    TRY(write_atomically(path, [&](const std::string& unfinished) -> Status {
      Connection connection(unfinished, true);
      connection.execute("PRAGMA journal_mode = OFF");
      mark_as_store(connection);
      create_schema(connection, true);
      mark_as_current(connection);
      write_facts(connection, first_facts);
      return {};
    }));
  }
  TRY_ASSIGN(FileDescriptor file, open_store_file(path));
  // Readers hold the lock for an instant, to see whether it is free.
  for (const Deadline deadline = after(1s); flock(file.get(), LOCK_EX | LOCK_NB) != 0;) {
    if (errno != EWOULDBLOCK) return invalid("cannot lock {}: {}", path, errno_text());
    if (Clock::now() > deadline) return invalid("another server is writing to {}.", path);
    std::this_thread::sleep_for(5ms);
  }
  // A host that has this disk over NFS sees locks on bytes, but not our flock.
  if (!set_signal(file, kClaimedByte, true))
    return invalid("cannot lock {}: {}", path, errno_text());
  return file;
}

void give_up_claim(const FileDescriptor& file) {
  set_signal(file, kClaimedByte, false);
  flock(file.get(), LOCK_UN);
}

bool is_claimed(const FileDescriptor& file) {
  if (has_signal(file, kClaimedByte)) return true;
  if (flock(file.get(), LOCK_SH | LOCK_NB) != 0) return errno == EWOULDBLOCK;
  flock(file.get(), LOCK_UN);
  return false;
}

bool is_written_elsewhere(const std::string& path, const FileDescriptor& file) {
  if (!is_on_network_disk(path)) return false;
  // Many network disks keep each host's locks to itself.
  std::error_code no_log;
  const auto logged_at = fs::last_write_time(path + "-wal", no_log);
  return is_claimed(file) || (!no_log && fs::file_size(path + "-wal", no_log) > 0 &&
                              fs::file_time_type::clock::now() < logged_at + kSilenceOfAWriter);
}

void mark_paused(const FileDescriptor& file, bool paused) {
  set_signal(file, kPausedByte, paused);
}

bool is_marked_paused(const FileDescriptor& file) {
  return has_signal(file, kPausedByte);
}

void mark_live(const std::string& path, bool live) {
  const std::string mark = path + kLiveSuffix;
  if (live) {
    mknod(mark.c_str(), S_IFREG | 0600, 0);
  } else {
    unlink(mark.c_str());
  }
}

bool is_marked_live(const std::string& path) {
  return access((path + kLiveSuffix).c_str(), F_OK) == 0;
}

void mark_as_store(Connection& connection) {
  connection.execute(
      fmt::format("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA application_id = {}", kApplicationId));
}

std::int64_t free_bytes_beside(const std::string& path) {
  std::error_code error;
  const fs::space_info disk = fs::space(fs::absolute(path, error).parent_path(), error);
  return error || disk.capacity == 0 ? INT64_MAX : static_cast<std::int64_t>(disk.available);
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
  return write_atomically(destination, [&](const std::string& unfinished) -> Status {
    const bool has_ended = store.has_ended();
    compact_into(store.path(), unfinished);
    if (!has_ended) {
      Connection(unfinished, true)
          .execute(fmt::format("PRAGMA journal_mode = OFF; DELETE FROM facts WHERE name = '{}'",
                               kEndingFact));
    }
    return {};
  });
}

Status replace_with_copy(const std::string& path, const std::string& destination,
                         const Facts& facts) {
  const auto fill = [&](const std::string& unfinished) -> Status {
    compact_into(path, unfinished);
    {
      Connection copy(unfinished, true);
      copy.execute("PRAGMA journal_mode = OFF");
      write_facts(copy, facts);
    }
    const FileDescriptor file(open(unfinished.c_str(), O_RDONLY | O_CLOEXEC));
    if (fsync(file.get()) != 0) return invalid("cannot write {}: {}", destination, errno_text());
    // SQLite would apply the replaced file's write-ahead log to the new file.
    for (const char* suffix : std::span(kSuffixes).subspan(1))
      unlink((destination + suffix).c_str());
    return {};
  };
  return write_atomically(destination, fill, true);
}

Facts read_facts(Connection& connection) {
  Facts facts;
  SQLite::Statement& statement = connection.prepared("SELECT name, value FROM facts");
  while (statement.executeStep())
    facts[statement.getColumn("name").getString()] =
        read_value(statement, statement.getColumnIndex("value"));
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

void add_to_fact(Connection& connection, const std::string& name, std::int64_t amount) {
  if (amount == 0) return;
  SQLite::Statement& add = connection.prepared(
      "INSERT INTO facts VALUES (?, ?) ON CONFLICT DO UPDATE SET value = value + excluded.value");
  SQLite::bind(add, name, amount);
  add.exec();
}

}  // namespace rayscope
