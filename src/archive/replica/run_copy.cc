#include "archive/replica/run_copy.h"

#include <SQLiteCpp/Backup.h>
#include <fcntl.h>
#include <sqlite3.h>

#include "base/counters.h"
#include "base/parallel.h"
#include "base/system.h"
#include "base/units.h"
#include "store/file/store_file.h"
#include "store/replica/archive_facts.h"
#include "store/replica/segment_replay.h"

namespace rayscope {
namespace {

constexpr std::size_t kDownloadsAtOnce = 16;
constexpr std::int64_t kBytesAtOnce = 16 << 20;
constexpr std::int64_t kPageBytes = 4096;

using Chain = std::span<const StoredSegment>;
using Followed = Result<std::optional<RunCopy::Obstacle>>;

Counter downloaded_bytes("archive_downloaded_bytes", "Bytes of runs that were read from archives.");

struct ChainPosition {
  std::int64_t chain_start = 0;
  std::int64_t last_segment = 0;

  bool is_on(Chain chain) const {
    return chain_start == chain.front().name.first && last_segment <= chain.back().name.last;
  }
};

ChainPosition position_of(Connection& copy) {
  if (!copy.database().tableExists("facts")) return {};
  Facts facts = read_facts(copy);
  return {integer_in(facts[kChainStartFact]).value_or(0),
          integer_in(facts[kLastSegmentFact]).value_or(0)};
}

// A reader that is in the way leaves that to the next time.
void empty_log_of(Connection& copy) {
  copy.database().tryExec("PRAGMA busy_timeout = 100; PRAGMA wal_checkpoint(TRUNCATE)");
}

Chain next_downloads(Chain chain) {
  std::size_t count = 1;
  for (std::int64_t bytes = chain[0].object.size; count < std::min(chain.size(), kDownloadsAtOnce);
       ++count) {
    bytes += chain[count].object.size;
    if (bytes > kBytesAtOnce) break;
  }
  return chain.first(count);
}

// Unless a segment is damaged, the copy is left at the end of one, and its facts say which.
Followed replay_chain(Connection& copy, const ObjectStore& archive, Chain chain,
                      Deadline deadline) {
  const std::int64_t start = chain.front().name.first;
  const std::int64_t reached = position_of(copy).last_segment;
  while (!chain.empty() && chain.front().name.last <= reached) chain = chain.subspan(1);
  SegmentReplay replay(copy);
  while (!chain.empty()) {
    const Chain batch = next_downloads(chain);
    chain = chain.subspan(batch.size());
    std::vector<Result<std::string>> contents(batch.size());
    in_parallel(batch.size(),
                [&](std::size_t i) { contents[i] = archive.get(batch[i].object.key, deadline); });
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const SegmentName& name = batch[i].name;
      if (!contents[i] && contents[i].error().kind == ErrorKind::NotFound)
        return RunCopy::Obstacle{name};
      if (!contents[i]) return contents[i].error();
      downloaded_bytes.add(std::ssize(*contents[i]));
      const Status applied = replay.apply(*contents[i]);
      if (!applied && applied.error().kind == ErrorKind::Unsupported) return applied.error();
      if (!applied || !copy.database().tableExists("facts")) return RunCopy::Obstacle{name, true};
      write_facts(copy, {{kChainStartFact, start}, {kLastSegmentFact, name.last}});
    }
  }
  return std::nullopt;
}

Status keep_as(const std::string& from, const std::string& to) {
  const FileDescriptor file(open(from.c_str(), O_RDONLY | O_CLOEXEC));
  if (fsync(file.get()) != 0 || rename(from.c_str(), to.c_str()) != 0)
    return fail(ErrorKind::Internal, "cannot write {}: {}", to, errno_text());
  return {};
}

}  // namespace

RunCopy::RunCopy(CacheEntry entry, std::string_view run)
    : entry_(std::move(entry)), path_(fmt::format("{}/{}.rayscope", entry_.folder(), run)) {}

Followed RunCopy::follow(const ObjectStore& archive, Chain chain, Deadline deadline) {
  try {
    const bool exists = access(path_.c_str(), F_OK) == 0;
    const ChainPosition position = exists ? position_of(*connect_to_write(path_)) : ChainPosition();
    if (position.last_segment >= chain.back().name.last) return std::nullopt;
    return position.is_on(chain) ? update(archive, chain, deadline)
                                 : build(archive, chain, deadline);
  } catch (const SQLite::Exception& error) {
    return explain(error);
  }
}

// It is written with no journal, for speed, so only its name says whether it can be trusted.
Followed RunCopy::build(const ObjectStore& archive, Chain chain, Deadline deadline) {
  const std::string unsound = path_ + ".writing";
  const std::string begun = path_ + ".begun";
  remove_store_file(unsound);
  std::ignore = rename(begun.c_str(), unsound.c_str());
  if (!position_of(*connect_to_write(unsound)).is_on(chain)) remove_store_file(unsound);
  std::int64_t bytes = 0;
  for (const StoredSegment& segment : chain) bytes += segment.object.size;
  entry_.make_room(bytes);

  auto copy = connect_to_write(unsound);
  copy->execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
  mark_as_store(*copy);
  copy->execute("BEGIN");
  Followed followed = replay_chain(*copy, archive, chain, deadline);
  if (followed && *followed && (*followed)->is_damaged) {
    remove_store_file(unsound);
    return followed;
  }
  copy->reset_statements();
  copy->execute("COMMIT");
  const bool is_whole = followed && !*followed;
  if (is_whole && access(path_.c_str(), F_OK) == 0) {
    overwrite_with(*copy);
  } else {
    if (is_whole) {
      copy->execute("PRAGMA journal_mode = WAL");
      remove_store_file(path_);  // SQLite would apply a deleted copy's log to this one
    }
    copy.reset();
    TRY(keep_as(unsound, is_whole ? path_ : begun));
  }
  remove_store_file(unsound);
  entry_.make_room(0);
  return followed;
}

Followed RunCopy::update(const ObjectStore& archive, Chain chain, Deadline deadline) {
  const auto copy = connect_to_write(path_);
  copy->execute("BEGIN IMMEDIATE");
  Followed followed = replay_chain(*copy, archive, chain, deadline);
  copy->reset_statements();
  if (!followed || *followed) return followed;  // closing rolls it back
  copy->execute("COMMIT");
  empty_log_of(*copy);
  return followed;
}

// It stays the same file, so that all who have it open see the new rows.
void RunCopy::overwrite_with(Connection& built) {
  const auto copy = connect_to_write(path_);
  if (const int code = SQLite::Backup(copy->database(), built.database()).executeStep();
      code != SQLITE_DONE)
    throw SQLite::Exception(sqlite3_errstr(code), code);
  empty_log_of(*copy);
}

Result<Facts> RunCopy::facts() const {
  try {
    return read_facts(*connect_to_write(path_));
  } catch (const SQLite::Exception& error) {
    return explain(error);
  }
}

Status RunCopy::set_facts(const Facts& facts) {
  try {
    write_facts(*connect_to_write(path_), facts);
    return {};
  } catch (const SQLite::Exception& error) {
    return explain(error);
  }
}

std::unique_ptr<Connection> RunCopy::connect_to_write(const std::string& path) const {
  auto copy = std::make_unique<Connection>(path, true);
  // SQLite would delete the log if it saw no other user, and a process loses its locks on a file
  // whenever one of its stores closes that file.
  sqlite3_db_config(copy->database().getHandle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  copy->execute(fmt::format("PRAGMA max_page_count = {}; PRAGMA synchronous = NORMAL",
                            entry_.max_bytes() / kPageBytes));
  return copy;
}

Error RunCopy::explain(const SQLite::Exception& error) const {
  if (error.getErrorCode() == SQLITE_FULL) {
    return fail(ErrorKind::Internal,
                "it does not fit in {}: the disk is full, or RAYSCOPE_ARCHIVE_CACHE_SIZE ({}) is "
                "too small.",
                entry_.folder(), format_size(static_cast<double>(entry_.max_bytes())));
  }
  return fail(ErrorKind::Internal, "cannot use its copy: {}. You may delete {}.", error.what(),
              entry_.folder());
}

}  // namespace rayscope
