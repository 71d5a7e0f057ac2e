#include "cloudwatch/logs/log_export.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <fstream>

#include "base/counters.h"
#include "base/system.h"
#include "base/text.h"
#include "cloudwatch/logs/events.h"
#include "logs/log_file.h"
#include "model/secrets.h"

namespace rayscope::cloudwatch {
namespace {

constexpr std::string_view kDefaultTempDir = "/tmp/ray/";
// This limit for each file and round keeps one busy file from delaying the others.
constexpr std::int64_t kBytesPerTurn = 2 << 20;
constexpr std::int64_t kLongestSecret = 8 << 10;
constexpr std::int64_t kCheckedBytes = 64;
// After this much silence, the last event of a file counts as complete.
constexpr Millis kQuietTime = 3s;
// A search can miss a file that is being renamed.
constexpr int kMissesToForget = 3;
constexpr std::size_t kMaxStateBytes = 128U << 20U;

LossCounter unsent_bytes(
    "cloudwatch_log_bytes_gone",
    "Bytes of logs that were deleted or truncated before CloudWatch had them.");
Counter unreadable("cloudwatch_log_read_failures", "Times that a log file could not be read.");

std::int64_t check_before(const LogFile& file, std::int64_t offset) {
  const std::int64_t count = std::min(offset, kCheckedBytes);
  const auto bytes = file.read(offset - count, count);
  return bytes && count > 0 ? static_cast<std::int64_t>(stable_hash(*bytes) >> 1U) : 0;
}

// A read may start or end inside a secret, so the masking sees the bytes around it too.
Result<std::string> read_masked(const LogFile& file, std::int64_t offset, std::int64_t count,
                                std::span<const std::string> secrets) {
  const std::int64_t lead = std::min(offset, kLongestSecret);
  TRY_ASSIGN(std::string bytes, file.read(offset - lead, lead + count + kLongestSecret));
  mask_log_text(bytes, secrets);
  return bytes.substr(std::min(lead, std::ssize(bytes)), count);
}

}  // namespace

struct LogExport::Round {
  const Aws& aws;
  const LogSource& source;
  KnownSecrets::List secrets;
  bool is_last;
  bool has_more = false;
  LogBatch batch;
  std::map<Tracked*, Position> in_batch;
};

LogExport::LogExport(std::string temp_dir, std::string cluster)
    : temp_dir_(std::move(temp_dir)),
      cluster_(std::move(cluster)),
      state_path_(fmt::format("{}/rayscope-cloudwatch-{}.json", temp_dir_, cluster_)) {}

Result<bool> LogExport::ship(const Aws& aws, const std::vector<LogSource>& sources,
                             const std::function<KnownSecrets::List()>& secrets, bool last) {
  if (sources.empty() || !take_over_offsets()) return false;
  const auto behind = scan(sources);
  const KnownSecrets::List known = secrets();
  Status outcome;
  bool has_more = false;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    Round round{aws, sources[index], known, last};
    Status sent;
    for (Tracked* file : behind[index]) sent = sent ? ship_file(*file, round) : sent;
    if (sent) sent = flush(round);
    has_more = has_more || (sent.has_value() && round.has_more);
    if (sent) sent = set_retention(aws, round.source);
    if (outcome) outcome = sent;
  }
  if (has_unsaved_offsets_) has_unsaved_offsets_ = !save_outage_.note(save_offsets());
  // The back-off for one source waits until the others have caught up.
  if (!outcome && !has_more) return outcome.error();
  return has_more;
}

bool LogExport::take_over_offsets() {
  if (has_offsets_) return true;
  lock_ =
      FileDescriptor(open((state_path_ + ".lock").c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0644));
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
  has_offsets_ = true;
  const auto text = read_file(state_path_, kMaxStateBytes);
  const Result<Json> state = text ? parse_json(*text) : text.error();
  if (!state) {
    if (!failed_as(state, ErrorKind::NotFound)) {
      log_warning("logs are sent again from their start: {}: {}", state_path_,
                  state.error().message);
    }
    return true;
  }
  for (const auto& entry : members(*state)) {
    const auto number = [&](std::string_view key) {
      return std::max<std::int64_t>(integer_of(member(entry.value(), key)).value_or(0), 0);
    };
    const std::string key(entry.key());
    files_[key] = {{number("offset"), number("check")},
                   {key, std::string(text_of(member(entry.value(), "path"))), 0, number("size")}};
  }
  return true;
}

Status LogExport::save_offsets() const {
  JsonWriter out;
  out.begin_object();
  for (const auto& [key, file] : files_) {
    if (file.seen.size == 0) continue;
    out.key(key)
        .begin_object()
        .key("path")
        .text(file.seen.path)
        .key("size")
        .integer(file.seen.size);
    out.key("offset").integer(file.sent.offset).key("check").integer(file.sent.check).end_object();
  }
  const std::string draft = state_path_ + ".new";
  const bool is_written = (std::ofstream(draft) << out.end_object().take()).flush().good();
  if (is_written && rename(draft.c_str(), state_path_.c_str()) == 0) return {};
  return fail(ErrorKind::Unavailable, "{}: {}", state_path_, errno_text());
}

// The files that have changed, for each source, oldest first.
std::vector<std::vector<LogExport::Tracked*>> LogExport::scan(
    const std::vector<LogSource>& sources) {
  for (auto& [key, file] : files_) ++file.times_missed;
  std::vector<std::vector<Tracked*>> behind;
  std::set<const Tracked*> reached;
  for (const LogSource& source : sources) {
    std::string glob = source.glob;
    if (glob.starts_with(kDefaultTempDir)) glob.replace(0, kDefaultTempDir.size() - 1, temp_dir_);
    std::vector<Tracked*>& files = behind.emplace_back();
    for (FoundFile& found : find_files(glob)) {
      Tracked& file = files_[found.key];
      if (!reached.insert(&file).second) continue;
      if (found.size < file.seen.size) {
        unsent_bytes.add(std::max<std::int64_t>(file.seen.size - file.sent.offset, 0));
        file.sent = {};
      }
      if (found.size < file.seen.size || file.written.empty())
        file.written = WriteTimes(found.born_ms);
      file.written.note(found.size, found.modified_ms);
      file.times_missed = 0;
      file.seen = std::move(found);
      if (file.seen.size != file.sent.offset || file.seen.modified_ms != file.read_at_ms) {
        files.push_back(&file);
      }
    }
    std::ranges::stable_sort(files, {}, [](const Tracked* file) { return file->seen.modified_ms; });
  }
  forget_missing_files();
  return behind;
}

void LogExport::forget_missing_files() {
  std::erase_if(files_, [](const auto& entry) {
    const Tracked& file = entry.second;
    if (file.times_missed < kMissesToForget) return false;
    // A file that the config no longer matches keeps its offset, in case it is matched again.
    const auto still = inspect_file(file.seen.path);
    if (still && still->key == entry.first) return false;
    unsent_bytes.add(std::max<std::int64_t>(file.seen.size - file.sent.offset, 0));
    return true;
  });
}

Status LogExport::ship_file(Tracked& file, Round& round) {
  FileDescriptor descriptor(open(file.seen.path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  if (fstat(descriptor.get(), &status) != 0 || status.st_ino != file.seen.inode) {
    unreadable.add();
    return {};
  }
  const LogFile log(std::move(descriptor), {status.st_dev, status.st_ino});
  if (check_before(log, file.sent.offset) != file.sent.check) {
    file.sent = {};
    file.written = WriteTimes(file.seen.born_ms);
    file.written.note(file.seen.size, file.seen.modified_ms);
  }
  file.read_at_ms = file.seen.modified_ms;

  const bool is_quiet =
      round.is_last || std::abs(unix_ms() - file.seen.modified_ms) > kQuietTime.count();
  std::int64_t offset = file.sent.offset;
  const std::int64_t end_of_turn = offset + kBytesPerTurn;
  while (offset < std::min(file.seen.size, end_of_turn)) {
    const std::int64_t start = offset;
    const auto bytes = read_masked(
        log, start, std::min<std::int64_t>(kMaxEventBytes, file.seen.size - start), *round.secrets);
    if (!bytes) {
      unreadable.add();
      return {};
    }
    const bool has_more = start + std::ssize(*bytes) != file.seen.size;
    auto events = split_events(*bytes, is_quiet && !has_more, round.source.event_start);
    date_events(events, start, has_more, file.written, round.source.timestamps);
    for (const LogEvent& event : events) {
      if (!round.batch.add(event.message, event.time_ms)) {
        round.in_batch[&file] = {offset, check_before(log, offset)};
        TRY(flush(round));
        round.batch.add(event.message, event.time_ms);
      }
      offset = start + static_cast<std::int64_t>(event.end);
    }
    if (offset == start) break;
    round.in_batch[&file] = {offset, check_before(log, offset)};
  }
  round.has_more = round.has_more || offset >= end_of_turn;
  return {};
}

Status LogExport::flush(Round& round) {
  TRY(round.batch.send(round.aws, cluster_, round.source));
  for (const auto& [file, position] : std::exchange(round.in_batch, {})) {
    file->sent = position;
    file->written.forget_up_to(position.offset);
    has_unsaved_offsets_ = true;
  }
  return {};
}

Status LogExport::set_retention(const Aws& aws, const LogSource& source) {
  if (source.retention_days < 0 || retention_set_[source.group] == source.retention_days) return {};
  const auto set =
      aws.call(Service::Logs, "PutRetentionPolicy",
               {{"logGroupName", source.group}, {"retentionInDays", source.retention_days}});
  if (set) retention_set_[source.group] = source.retention_days;
  return unless_missing(set);
}

}  // namespace rayscope::cloudwatch
