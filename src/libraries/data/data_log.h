#pragma once

#include <deque>

#include "libraries/log_zone.h"
#include "libraries/record_book.h"

namespace rayscope {

inline constexpr std::string_view kDatasetRecord = "dataset/";

// Reads ray-data.log, which every executor on a node writes to. It has what the metrics lack: the
// exception, and how many rows a write wrote.
class DataLogReader {
 public:
  void read(std::string_view lines, const LogZone& zone, RecordBook& records);

 private:
  void read_entry(std::string_view time, const LogZone& zone, std::string_view message,
                  RecordBook& records);
  void note_failure(const std::string& id, RecordBook& records);

  // The entries about one dataset's end do not all name it, and others' may come between them.
  std::map<std::string, std::string> errors_by_operator_;
  std::deque<std::string> failed_without_error_;
  std::deque<std::string> finished_writes_;
};

// Whether the operator of this name ends in a write, whose output is not its rows.
bool is_write(std::string_view operator_name);

}  // namespace rayscope
