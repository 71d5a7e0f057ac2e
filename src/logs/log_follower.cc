#include "logs/log_follower.h"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "base/counters.h"

namespace rayscope {
namespace {

LossCounter follow_gaps("log_follow_gaps",
                        "Times that a followed log was truncated, or rotated past its last "
                        "backup, so that lines may have gone unread.");

constexpr std::int64_t kRememberedBytes = 256;
constexpr int kMaxBackups = 1000;

std::vector<std::string> backup_names(const std::string& name, int number) {
  std::filesystem::path inner(name);
  inner.replace_extension(fmt::format(".{}{}", number, inner.extension().string()));
  return {fmt::format("{}.{}", name, number), inner};
}

std::string bytes_before(const LogFile& file, std::int64_t offset) {
  const std::int64_t count = std::min(offset, kRememberedBytes);
  Result<std::string> bytes = file.read(offset - count, count);
  return bytes ? *std::move(bytes) : "";
}

}  // namespace

LogFollower::LogFollower(LogFolder folder, std::string name, LogFile file, std::int64_t offset)
    : folder_(std::move(folder)),
      name_(std::move(name)),
      file_(std::move(file)),
      offset_(std::min(offset, file_.size())),
      last_bytes_(bytes_before(file_, offset_)) {}

Result<std::string> LogFollower::read() {
  std::optional<LogFile> successor;
  while (true) {
    const std::int64_t known = std::ssize(last_bytes_);
    TRY_ASSIGN(std::string block, file_.read(offset_ - known, kLogBlockBytes));
    if (!block.starts_with(last_bytes_)) {
      recover_from_truncation();
      successor.reset();
    } else if (std::ssize(block) > known) {
      offset_ += std::ssize(block) - known;
      last_bytes_ = block.substr(block.size() - std::min(std::ssize(block), kRememberedBytes));
      return block.erase(0, known);
    } else if (successor) {
      // This file had no new bytes even after the writer moved to the next one, so it is complete.
      start_at(*std::exchange(successor, std::nullopt), 0);
    } else {
      successor = find_successor();
      if (!successor) return std::string();
    }
  }
}

LogFollower::Generations LogFollower::list_generations() const {
  Generations generations;
  if (const auto file = folder_.open(name_)) generations.emplace_back(name_, file->id());
  // While a rotation renames the backups one by one, one number is missing.
  for (int number = 1, last_found = 0; number <= std::min(last_found + 2, kMaxBackups); ++number) {
    for (const std::string& name : backup_names(name_, number)) {
      if (const auto file = folder_.open(name)) {
        generations.emplace_back(name, file->id());
        last_found = number;
        break;
      }
    }
  }
  return generations;
}

std::optional<LogFile> LogFollower::find_successor() const {
  if (const auto current = folder_.open(name_); current && current->id() == file_.id()) return {};
  const Generations generations = list_generations();
  const auto ours = std::ranges::find(generations, file_.id(), &Generations::value_type::second);
  const bool was_deleted = ours == generations.end();
  for (const auto& [name, id] :
       std::ranges::subrange(generations.begin(), ours) | std::views::reverse) {
    Result<LogFile> file = folder_.open(name);
    if (!file || file->id() != id) return {};  // a rotation is under way
    // Until the new file has content, the writer may still be appending to the old one.
    if (file->size() == 0) continue;
    if (was_deleted && name != name_ && file->modified_ns() < file_.modified_ns()) continue;
    if (list_generations() != generations) return {};
    if (was_deleted && name != name_) follow_gaps.add();
    return *std::move(file);
  }
  return {};
}

void LogFollower::recover_from_truncation() {
  // If the rotation copied the file before truncating it, the unread bytes are in the copy.
  for (const auto& [name, id] : list_generations()) {
    if (id == file_.id()) continue;
    Result<LogFile> copy = folder_.open(name);
    if (copy && bytes_before(*copy, offset_) == last_bytes_) {
      start_at(*std::move(copy), offset_);
      return;
    }
  }
  follow_gaps.add();
  offset_ = 0;
  last_bytes_.clear();
}

void LogFollower::start_at(LogFile file, std::int64_t offset) {
  file_ = std::move(file);
  offset_ = offset;
  last_bytes_ = bytes_before(file_, offset);
}

}  // namespace rayscope
