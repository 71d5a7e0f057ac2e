#pragma once

#include "state/state_service.h"
#include "store/store.h"

namespace rayscope {

// Opens a recording for questions. A server may still be writing it. `url` is set if it is the
// local copy of an archived run.
Result<std::shared_ptr<StateService>> open_recording(const std::string& path, std::string url = {});

struct RecordingSummary {
  ClusterIdentity identity;
  std::string state;  // RECORDING, PAUSED, ENDED, KILLED or COPY
  std::int64_t started_ms = 0;
  std::int64_t last_seen_ms = 0;
  std::int64_t tasks = 0;
  std::int64_t failed_tasks = 0;
};
Result<RecordingSummary> summarize_recording(const std::string& path);
// Includes the files that SQLite keeps beside it.
std::int64_t recording_size(const std::string& path);

struct ExportedRecording {
  std::int64_t size_bytes = 0;
  bool logs_are_masked = false;  // the first versions of rayscope did not mask secrets in logs
};
// Writes the recording to `destination`, which must not exist, as one compact file.
Result<ExportedRecording> export_recording_to(const std::string& path,
                                              const std::string& destination);

// Convert between a cluster's identity and the facts with which a new store begins.
Facts identity_facts(const ClusterIdentity& identity);
ClusterIdentity identity_in(Facts facts);

}  // namespace rayscope
