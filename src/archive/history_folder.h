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
  std::string live_folder;  // empty unless the user chose one
  std::int64_t max_folder_bytes = 4LL << 30U;
  std::int64_t max_recording_bytes = 1LL << 30U;
  std::int64_t max_age_ms = 14LL * 24 * 3600 * 1000;
};

Result<HistorySettings> history_settings();

// Where this host writes the recordings of `folder` while they are live. Empty if they are written
// in `folder` itself, which is the default unless `folder` is on a network disk.
std::string live_folder_for(const HistorySettings& settings, const std::string& folder);
// Makes that folder, and fails if another user could get at it.
Status make_live_folder(const std::string& live_folder);

// The recordings in the history folder, the latest first. A live recording is listed instead of its
// copy.
std::vector<std::string> list_recordings(const HistorySettings& settings);

// When a recording was last written.
std::int64_t recording_modified_ms(const std::string& path);
// Refuses one that is being written, and a file that is not a recording.
Status delete_recording(const std::string& path);

// `typed` is a path, a session's name, or "latest".
Result<std::string> find_recording(const std::string& typed);

// Makes the folder, for its owner only, and returns where this session's recording goes.
Result<std::string> recording_path(const HistorySettings& settings,
                                   const std::string& session_name);

// Deletes the recordings that are too old, and the oldest while the folder is too large. Spares
// `own`, those being written, and whatever rayscope did not put there.
void sweep_history_folder(const HistorySettings& settings, const std::string& own);

}  // namespace rayscope
