#include "state/logs/rotated_log.h"

#include <thread>

#include "logs/log_backups.h"

namespace rayscope {
namespace {

constexpr std::int64_t kFirstBytes = 4096;
constexpr int kAttempts = 5;
constexpr int kMostBackups = 1000;
// A rotation renames the backups one by one, so for a moment one number is missing.
constexpr Millis kRenamingTime = 50ms;

}  // namespace

Result<std::string> RotatedLog::first_bytes(int age) const {
  return agent_.read_bytes(generation_name(name_, age), 0, kFirstBytes, after(patience_));
}

Result<std::int64_t> RotatedLog::count_last_lines(int age, std::int32_t most) const {
  std::int64_t lines = 0;
  bool is_in_a_line = false;
  const Status read = agent_.read({generation_name(name_, age), most}, after(patience_),
                                  [&](std::string_view bytes) -> Status {
                                    lines += std::ranges::count(bytes, '\n');
                                    if (!bytes.empty()) is_in_a_line = !bytes.ends_with('\n');
                                    return {};
                                  });
  if (!read && read.error().kind != ErrorKind::NotFound) return read.error();
  return lines + (is_in_a_line ? 1 : 0);
}

Result<BackupStart> RotatedLog::try_to_find_start(std::int32_t lines, int backups) const {
  BackupStart start{.age = lines < 0 ? backups : 0, .lines = lines};
  for (; start.age < kMostBackups; ++start.age) {
    std::int64_t count = 0;
    if (lines >= 0) {
      TRY_ASSIGN(count, count_last_lines(start.age, start.lines));
      if (count >= start.lines) break;
    }
    TRY_ASSIGN(const std::string older, first_bytes(start.age + 1));
    start.is_short = older.empty() && start.age >= backups;
    if (start.is_short) break;
    start.lines -= static_cast<std::int32_t>(count);
  }
  TRY_ASSIGN(start.first_bytes, first_bytes(start.age));
  return start;
}

Result<BackupStart> RotatedLog::find_start(std::int32_t lines, int backups) const {
  for (int attempt = 1;; ++attempt) {
    TRY_ASSIGN(const std::string before, first_bytes(1));
    TRY_ASSIGN(BackupStart start, try_to_find_start(lines, backups));
    TRY_ASSIGN(const std::string since, first_bytes(1));
    if ((since == before && !start.first_bytes.empty()) || attempt == kAttempts) return start;
  }
}

Result<bool> RotatedLog::is_at(const BackupStart& file) const {
  if (file.first_bytes.empty()) return true;
  TRY_ASSIGN(const std::string bytes, first_bytes(file.age));
  return bytes.starts_with(file.first_bytes);
}

Status RotatedLog::find_again(BackupStart& file) const {
  for (int missing = 0; missing < 2 && file.age <= kMostBackups; ++file.age) {
    TRY_ASSIGN(const std::string bytes, first_bytes(file.age));
    if (bytes.starts_with(file.first_bytes)) return {};
    missing = bytes.empty() ? missing + 1 : 0;
  }
  return fail(ErrorKind::Unavailable,
              "Ray deleted a backup of {} while it was being read. Ask again, or for fewer lines.",
              name_);
}

// A rotation renames the oldest backup first. So if a file has not moved, the next newer one has
// not either.
Result<BackupStart> RotatedLog::successor(BackupStart file) const {
  while (true) {
    BackupStart next{file.age - 1};
    TRY_ASSIGN(next.first_bytes, first_bytes(next.age));
    if (next.first_bytes.empty()) std::this_thread::sleep_for(kRenamingTime);
    while (next.first_bytes.empty()) {
      TRY_ASSIGN(next.first_bytes, first_bytes(next.age));
      if (!next.first_bytes.empty() || next.age == 0) break;
      --next.age;
    }
    TRY_ASSIGN(const bool has_stayed, is_at(file));
    if (has_stayed) return next;
    TRY(find_again(file));
  }
}

Status RotatedLog::read(BackupStart from, bool follow, const ReadFile& read_file,
                        const ByteSink& sink) const {
  for (BackupStart file = std::move(from);;) {
    TRY(find_again(file));
    // Once the first bytes arrive, the agent has the file open, so a later rename does not matter.
    std::optional<bool> is_the_file;
    Status read = read_file({.file = generation_name(name_, file.age),
                             .lines = file.lines,
                             .follow = follow && file.age == 0},
                            [&](std::string_view bytes) -> Status {
                              if (!is_the_file) {
                                TRY_ASSIGN(is_the_file, is_at(file));
                              }
                              return *is_the_file ? sink(bytes)
                                                  : Error{ErrorKind::NotFound, "it was renamed"};
                            });
    if (!is_the_file && (read || read.error().kind == ErrorKind::NotFound)) {
      TRY_ASSIGN(is_the_file, is_at(file));
    }
    if (is_the_file == false) continue;
    if (!read || file.age == 0) return read;
    TRY_ASSIGN(file, successor(file));
  }
}

}  // namespace rayscope
