#pragma once

#include "ray/nodes/log_client.h"

namespace rayscope {

// Where the wanted lines of a log begin, if that is in one of its backups.
struct BackupStart {
  int age = 0;
  std::string first_bytes;  // these identify the file after it is renamed
  std::int32_t lines = -1;  // from the end of that file
  bool is_short = false;    // all lines were wanted, or more than the log has
};

// Reads a node's log and its backups as one stream. Each line comes once, even if the log is
// rotated meanwhile.
class RotatedLog {
 public:
  using ReadFile = std::function<Status(const LogRange&, const ByteSink&)>;

  // `patience` is the timeout of each call to the agent.
  RotatedLog(const LogClient& agent, std::string name, Millis patience)
      : agent_(agent), name_(std::move(name)), patience_(patience) {}

  // Finds where the last `lines` lines begin, or all lines if that is -1. `backups` is how many
  // backups were listed.
  Result<BackupStart> find_start(std::int32_t lines, int backups) const;
  Status read(BackupStart from, bool follow, const ReadFile& read_file, const ByteSink& sink) const;

 private:
  Result<std::string> first_bytes(int age) const;
  Result<std::int64_t> count_last_lines(int age, std::int32_t most) const;
  Result<BackupStart> try_to_find_start(std::int32_t lines, int backups) const;
  Result<bool> is_at(const BackupStart& file) const;
  // Updates the file's age, which grows with each rotation.
  Status find_again(BackupStart& file) const;
  Result<BackupStart> successor(BackupStart file) const;

  const LogClient& agent_;
  const std::string name_;
  const Millis patience_;
};

}  // namespace rayscope
