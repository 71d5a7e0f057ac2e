#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

namespace rayscope {

enum class SessionFolder : std::uint8_t { DataLogs, ServeLogs, TrainLogs, Artifacts };

// The name of one of the first three in the log folder.
std::string_view log_subfolder(SessionFolder folder);

struct SessionFile {
  SessionFolder folder = SessionFolder::DataLogs;
  std::string name;  // relative to that folder
  // Ray's own agent tells neither of these.
  std::optional<std::int64_t> size;
  std::int64_t modified_ns = 0;
};

// One node's files, on its own disk or through its agent.
class SessionFiles {
 public:
  virtual ~SessionFiles() = default;

  // Sorted by name. A folder that does not exist, or that cannot be reached this way, has none.
  virtual Result<std::vector<SessionFile>> list(SessionFolder folder, std::string_view glob) = 0;
  // Shorter than `count` at the end of the file, and empty if the file is gone.
  virtual Result<std::string> read(const SessionFile& file, std::int64_t offset,
                                   std::int64_t count) = 0;
  virtual Result<std::int64_t> measure(const SessionFile& file) = 0;
  // The pid of a worker that works in each folder under Artifacts.
  virtual std::map<std::string, std::int64_t> working_folders() = 0;
};

// Remembers how far each file has been read.
class FileTails {
 public:
  struct Reading {
    SessionFolder folder;
    std::string_view glob;
    // Of more unread bytes than this, only the last are read.
    std::int64_t max_bytes;
    // Whether those that are passed over are a loss, as they are not where only the latest counts.
    bool needs_all = false;
  };
  using Take = std::function<void(const SessionFile& file, std::string_view lines)>;

  // Gives `take` the whole lines that each file has gained.
  Status read_new(SessionFiles& files, const Reading& reading, const Take& take);

 private:
  std::map<std::string_view, std::map<std::string, std::int64_t>> offsets_;  // by glob and name
};

// Splits a log into entries. Each begins at a line that `begins_entry` accepts.
std::vector<std::string_view> split_entries(std::string_view lines,
                                            bool (*begins_entry)(std::string_view line));

}  // namespace rayscope
