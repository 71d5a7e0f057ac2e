#pragma once

#include "ray/nodes/log_client.h"

namespace rayscope {

// A position in a log that survives rotation and truncation, using only reads at an offset. It
// recognises a renamed file by the last bytes that it read from it.
class LogCursor {
 public:
  static constexpr std::int64_t kBlockBytes = 1 << 20;

  // `patience` is the timeout of each call to an agent.
  LogCursor(std::string name, Millis patience) : name_(std::move(name)), patience_(patience) {}

  // Moves to an offset in the current file. If the file is shorter, the next read starts at its
  // beginning.
  Status seek(const LogClient& agent, std::int64_t offset);
  // The next block, or nothing if there is no more for now.
  Result<std::string> next(const LogClient& agent);
  // The first block of one of the log's files.
  Result<std::string> start_of(const LogClient& agent, const std::string& file);
  Result<bool> is_in_current_file(const LogClient& agent) const;

  // The offset after the latest block, in the file that the block came from.
  std::int64_t offset() const { return offset_; }

 private:
  Result<std::string> read_on(const LogClient& agent, const std::string& file,
                              std::int64_t count) const;
  std::vector<std::string> names_at(int age) const;
  std::string advance(std::string bytes);

  std::string name_;
  Millis patience_;
  std::int64_t offset_ = 0;
  std::string last_bytes_;
};

Status follow_by_polling(const LogClient& agent, const LogRange& range, Millis patience,
                         const ByteSink& sink, const std::function<bool()>& cancelled);

}  // namespace rayscope
