#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace rayscope {

// From the RAYSCOPE_HISTORY* variables.
struct HistorySettings {
  bool records = true;
  bool records_logs = true;
  std::string folder;
  std::int64_t max_folder_bytes = 4LL << 30U;
  std::int64_t max_recording_bytes = 1LL << 30U;
  std::int64_t max_age_ms = 14LL * 24 * 3600 * 1000;
};

Result<HistorySettings> history_settings();

// The recordings in the folder, the latest first.
std::vector<std::string> list_recordings(const std::string& folder);

// A path, a session's name, or "latest".
Result<std::string> find_recording(const std::string& typed);

// Makes the folder, for its owner only, and returns where this session's recording goes.
Result<std::string> recording_path(const HistorySettings& settings,
                                   const std::string& session_name);

// Deletes the recordings that are too old, and the oldest while the folder is too large. Spares
// `own`, those being written, and whatever rayscope did not put there.
void sweep_history_folder(const HistorySettings& settings, const std::string& own);

}  // namespace rayscope
