#pragma once

#include <functional>

#include "base/file_descriptor.h"
#include "base/outage_log.h"
#include "cloudwatch/logs/batch.h"
#include "cloudwatch/logs/event_times.h"
#include "cloudwatch/logs/files.h"
#include "model/known_secrets.h"

namespace rayscope::cloudwatch {

// Sends what is new in log files. An offset moves only once CloudWatch has the lines, so in an
// outage they wait in their files. If agents share a temp folder, only one of them sends.
class LogExport {
 public:
  LogExport(std::string temp_dir, std::string cluster);

  // Returns whether more is waiting. The `last` round also sends events that may be incomplete.
  Result<bool> ship(const Aws& aws, const std::vector<LogSource>& sources,
                    const std::function<KnownSecrets::List()>& secrets, bool last);

 private:
  struct Position {
    std::int64_t offset = 0;
    std::int64_t check = 0;  // a hash of the bytes before the offset, to detect truncation
  };
  struct Tracked {
    Position sent;
    FoundFile seen;
    std::int64_t read_at_ms = 0;  // its modification time when it was last read
    int times_missed = 0;
    WriteTimes written;
  };
  struct Round;

  bool take_over_offsets();
  Status save_offsets() const;
  std::vector<std::vector<Tracked*>> scan(const std::vector<LogSource>& sources);
  void forget_missing_files();
  Status ship_file(Tracked& file, Round& round);
  Status flush(Round& round);
  Status set_retention(const Aws& aws, const LogSource& source);

  const std::string temp_dir_;
  const std::string cluster_;
  const std::string state_path_;
  FileDescriptor lock_;
  bool has_offsets_ = false;
  bool has_unsaved_offsets_ = false;
  std::map<std::string, Tracked> files_;
  std::map<std::string, std::int64_t> retention_set_;
  OutageLog save_outage_{"save the offsets of CloudWatch logs"};
};

}  // namespace rayscope::cloudwatch
