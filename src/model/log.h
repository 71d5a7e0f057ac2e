#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

namespace rayscope {

// Stands for the id of a head whose raylet never registered, so that its logs have a node.
inline constexpr std::string_view kUnregisteredHead = "head";

// Overwrites the secrets in a text without changing its length.
using LogMask = std::function<void(std::string&)>;
using ByteSink = std::function<Status(std::string_view)>;
// Is told how many bytes a recording lacks between those that a ByteSink gets.
using GapSink = std::function<void(std::int64_t)>;

struct LogRange {
  std::string file;         // relative to the log folder
  std::int32_t lines = -1;  // from the end of the range; -1 for all
  std::optional<std::int64_t> start;
  std::optional<std::int64_t> end;
  bool follow = false;
  std::int64_t since_ms = 0;  // only a recording knows when each part was written
};

struct LogSearch {
  std::string pattern;
  std::vector<std::string> globs;
  std::int64_t max_matches = 0;
};

struct LogMatch {
  std::string file;
  std::int64_t line_number = 0;  // 0 after a gap, as the lines in that cannot be counted
  std::string text;
  std::int64_t offset = 0;  // of the text in the file
  std::int64_t check = 0;   // the text's match_check()
  std::string node_id;
};

struct LogMatches {
  std::vector<LogMatch> found;
  bool capped = false;                // there were more
  std::int64_t unsearched_files = 0;  // skipped because the time ran out
};

// Part of a log file that is shipped to a recording. An empty chunk asks from which offset to
// continue. With `after_gap`, an empty chunk also reports how long the file was.
struct LogChunk {
  std::string stream;  // stays the same when the file is renamed
  std::string name;
  std::int64_t offset = 0;
  std::int64_t size = 0;
  std::string packed;      // the compressed bytes
  bool after_gap = false;  // the bytes before it were skipped, and may come later
  bool restarts = false;   // the file was truncated
  bool has_whole_lines = false;
};

struct LogGap {
  std::string stream;
  std::int64_t start = 0;
  std::int64_t end = 0;
};

struct LogReceipt {
  std::vector<std::int64_t> next_offsets;  // one for each chunk
  std::string store_id;                    // the offsets are valid only for this store
  bool wants_only_events = false;
  bool is_busy = false;      // the sender should not fill gaps for now
  std::vector<LogGap> gaps;  // of the files for which an empty chunk was sent
};

inline bool is_event_file(std::string_view name) {
  return name.starts_with("events/event_");
}

}  // namespace rayscope
