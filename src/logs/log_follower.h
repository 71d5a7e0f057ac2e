#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "logs/log_folder.h"

namespace rayscope {

// Reads a growing log, giving each byte once and in order. That holds when the file is renamed to
// NAME.1 or STEM.1.EXT (even several times between two reads), copied and truncated, or replaced.
class LogFollower {
 public:
  // `file` must have been opened as `name`, though it may have been renamed since.
  LogFollower(LogFolder folder, std::string name, LogFile file, std::int64_t offset);

  // Returns the next block, which is empty if there are no new bytes yet. Never waits.
  Result<std::string> read();

 private:
  // The name, then its backups from newest to oldest.
  using Generations = std::vector<std::pair<std::string, FileId>>;

  Generations list_generations() const;
  std::optional<LogFile> find_successor() const;
  void recover_from_truncation();
  void start_at(LogFile file, std::int64_t offset);

  LogFolder folder_;
  std::string name_;
  LogFile file_;
  std::int64_t offset_ = 0;
  // The bytes just before `offset_`. They reveal a file that was truncated and has grown again.
  std::string last_bytes_;
};

}  // namespace rayscope
