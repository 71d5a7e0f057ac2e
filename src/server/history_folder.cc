#include "server/history_folder.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/clock.h"
#include "base/counters.h"
#include "base/log.h"
#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "store/store_file.h"

namespace rayscope {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".rayscope";

LossCounter deleted_recordings("recordings_retired",
                               "Recordings that retention deleted from the history folder.");

std::string default_folder() {
  const auto state = env("XDG_STATE_HOME");
  const auto home = env("HOME");
  if (state && state->starts_with('/')) return *state + "/rayscope";
  return home ? *home + "/.local/state/rayscope" : "";
}

// Reading a recording may leave an empty log beside it, which says nothing of its age.
std::int64_t modified_ms(const std::string& path) {
  std::int64_t latest = 0;
  for (const std::string& file : {path, path + "-wal"}) {
    struct stat status{};
    if (stat(file.c_str(), &status) != 0 || status.st_size == 0) continue;
    latest = std::max(latest, status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1'000'000);
  }
  return latest;
}

}  // namespace

Result<HistorySettings> history_settings() {
  HistorySettings settings{.folder = env("RAYSCOPE_HISTORY_DIR").value_or(default_folder())};
  if (settings.folder.starts_with("~/")) settings.folder.replace(0, 1, env("HOME").value_or("~"));
  TRY_ASSIGN(settings.records, flag_setting("RAYSCOPE_HISTORY", true));
  TRY_ASSIGN(settings.records_logs, flag_setting("RAYSCOPE_HISTORY_LOGS", true));
  TRY_ASSIGN(settings.max_folder_bytes,
             size_setting("RAYSCOPE_HISTORY_MAX_SIZE", settings.max_folder_bytes));
  TRY_ASSIGN(settings.max_recording_bytes,
             size_setting("RAYSCOPE_RECORDING_MAX_SIZE", settings.max_recording_bytes));
  settings.max_recording_bytes = std::min(settings.max_recording_bytes, settings.max_folder_bytes);
  // A number without its unit must not delete everything.
  if (settings.max_recording_bytes < 1'000'000) {
    return invalid(
        "RAYSCOPE_HISTORY_MAX_SIZE and RAYSCOPE_RECORDING_MAX_SIZE must be at least 1MB. "
        "RAYSCOPE_HISTORY=0 turns recording off.");
  }
  if (const auto typed = env("RAYSCOPE_HISTORY_MAX_AGE")) {
    const double ms = parse_duration_ms(trim(*typed)).value_or(0);
    if (ms < 1000)
      return invalid("RAYSCOPE_HISTORY_MAX_AGE takes a duration such as 36h or 14d, not {}.",
                     quote(*typed));
    settings.max_age_ms = static_cast<std::int64_t>(std::min(ms, 1e15));
  }
  return settings;
}

std::vector<std::string> list_recordings(const std::string& folder) {
  std::vector<std::pair<std::int64_t, std::string>> found;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().extension() == kExtension)
      found.emplace_back(modified_ms(entry.path()), entry.path());
  }
  std::ranges::sort(found, std::greater());
  std::vector<std::string> paths;
  for (auto& [time, path] : found) paths.push_back(std::move(path));
  return paths;
}

Result<std::string> find_recording(const std::string& typed) {
  std::error_code ignored;
  if (typed != "latest" && (typed.find('/') != std::string::npos || fs::exists(typed, ignored)))
    return typed;
  TRY_ASSIGN(const HistorySettings settings, history_settings());
  for (const fs::path path : list_recordings(settings.folder)) {
    if (typed == "latest" || path.stem() == typed || path.filename() == typed) return path.string();
  }
  if (typed != "latest") return typed;
  return fail(
      ErrorKind::NotFound,
      "there is no recording in {}. A cluster that is started with `rayscope run` makes one.",
      settings.folder);
}

Result<std::string> recording_path(const HistorySettings& settings,
                                   const std::string& session_name) {
  if (settings.folder.empty()) return invalid("neither RAYSCOPE_HISTORY_DIR nor HOME is set");
  std::error_code error;
  if (fs::create_directories(settings.folder, error))
    fs::permissions(settings.folder, fs::perms::owner_all, error);
  if (error) return invalid("cannot make {}: {}", settings.folder, error.message());
  return fmt::format("{}/{}{}", settings.folder, replace_all(session_name, "/", "_"), kExtension);
}

void sweep_history_folder(const HistorySettings& settings, const std::string& own) {
  std::int64_t total = store_file_size(own);
  for (const fs::path path : list_recordings(settings.folder)) {
    if (path.filename() == fs::path(own).filename() ||
        !path.filename().string().starts_with("session_"))
      continue;
    const auto file = open_store_file(path);
    if (!file) continue;
    const std::int64_t size = store_file_size(path);
    const bool fits = total + size <= settings.max_folder_bytes &&
                      modified_ms(path) >= unix_ms() - settings.max_age_ms;
    if (fits || is_claimed(*file)) {
      total += size;
      continue;
    }
    log_info("retention deletes {}", path.string());
    remove_store_file(path);
    deleted_recordings.add();
  }
}

}  // namespace rayscope
