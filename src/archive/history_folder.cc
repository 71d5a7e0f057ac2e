#include "archive/history_folder.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/clock.h"
#include "base/counters.h"
#include "base/log.h"
#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "state/recorded_cluster.h"
#include "store/file/network_disk.h"
#include "store/file/store_file.h"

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

// The live folder has a predictable name in a shared place, so another user could have made it.
bool is_private_folder(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == geteuid() && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

// Deletes the partial copies that killed servers left behind.
void remove_unfinished(const std::string& folder) {
  constexpr std::int64_t kLongestCopyMs = 3'600'000;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().filename().string().starts_with("session_") &&
        entry.path().extension() == ".unfinished" && !fs::is_empty(entry, ignored) &&
        recording_modified_ms(entry.path()) < unix_ms() - kLongestCopyMs) {
      remove_store_file(entry.path());
    }
  }
}

}  // namespace

Result<HistorySettings> history_settings() {
  HistorySettings settings{.folder = env("RAYSCOPE_HISTORY_DIR").value_or(default_folder())};
  settings.live_folder = env("RAYSCOPE_HISTORY_LIVE_DIR").value_or("");
  for (std::string* folder : {&settings.folder, &settings.live_folder}) {
    if (folder->starts_with("~/")) folder->replace(0, 1, env("HOME").value_or("~"));
  }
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

std::string live_folder_for(const HistorySettings& settings, const std::string& folder) {
  if (settings.live_folder.empty() && !is_on_network_disk(folder)) return "";
  std::error_code ignored;
  const fs::path whole = fs::weakly_canonical(fs::absolute(folder, ignored), ignored) / "";
  return fmt::format(
      "{}/rayscope-{}-{:016x}",
      settings.live_folder.empty() ? local_temp_folder("/var/tmp") : settings.live_folder,
      geteuid(), stable_hash(whole.native()));
}

Status make_live_folder(const std::string& live_folder) {
  if (is_on_network_disk(live_folder)) {
    return invalid("{} is on a network disk. Set RAYSCOPE_HISTORY_LIVE_DIR to a local folder.",
                   live_folder);
  }
  std::error_code ignored;
  fs::create_directories(fs::path(live_folder).parent_path(), ignored);
  if (mkdir(live_folder.c_str(), 0700) != 0 && errno != EEXIST)
    return invalid("cannot make {}: {}", live_folder, errno_text());
  if (!is_private_folder(live_folder))
    return invalid("{} is not a folder that only this user can open.", live_folder);
  return {};
}

std::vector<std::string> list_recordings(const HistorySettings& settings) {
  std::vector<std::string> folders = {settings.folder};
  if (std::string live = live_folder_for(settings, settings.folder); is_private_folder(live))
    folders.push_back(std::move(live));
  std::map<std::string, std::string> by_name;
  std::error_code ignored;
  for (const std::string& folder : folders) {
    for (const auto& entry : fs::directory_iterator(folder, ignored)) {
      if (entry.path().extension() == kExtension) by_name[entry.path().filename()] = entry.path();
    }
  }
  std::vector<std::pair<std::int64_t, std::string>> found;
  for (const auto& [name, path] : by_name) found.emplace_back(recording_modified_ms(path), path);
  std::ranges::sort(found, std::greater());
  std::vector<std::string> paths;
  for (auto& [time, path] : found) paths.push_back(std::move(path));
  return paths;
}

// Reading a recording may leave an empty write-ahead log beside it, whose time must be ignored.
std::int64_t recording_modified_ms(const std::string& path) {
  std::int64_t latest = 0;
  for (const std::string& file : {path, path + "-wal"}) {
    struct stat status{};
    if (stat(file.c_str(), &status) != 0 || status.st_size == 0) continue;
    latest = std::max(latest, status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1'000'000);
  }
  return latest;
}

Status delete_recording(const std::string& path) {
  TRY_ASSIGN(const FileDescriptor file, open_store_file(path));
  if (is_claimed(file) || is_written_elsewhere(path, file))
    return invalid("{} is being written.", path);
  remove_store_file(path);
  std::error_code ignored;
  if (fs::exists(path, ignored))
    return invalid("cannot delete {}. Check its folder's rights.", path);
  return {};
}

Result<std::string> find_recording(const std::string& typed) {
  std::error_code ignored;
  if (typed != "latest" && (typed.find('/') != std::string::npos || fs::exists(typed, ignored)))
    return typed;
  TRY_ASSIGN(const HistorySettings settings, history_settings());
  for (const fs::path path : list_recordings(settings)) {
    if (typed == "latest" || path.stem() == typed || path.filename() == typed) return path.string();
  }
  if (const auto time = parse_time_span(typed, unix_ms(), unix_ms())) {
    for (const std::string& path : list_recordings(settings)) {
      const auto recording = summarize_recording(path);
      if (recording && recording->started_ms <= time->last_ms &&
          recording->last_seen_ms >= time->first_ms)
        return path;
    }
    return fail(ErrorKind::NotFound, "no recording covers {}. `rayscope history` lists them.",
                format_local_time(time->first_ms));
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
  remove_unfinished(settings.folder);
  std::int64_t total = store_file_size(own);
  for (const fs::path path : list_recordings(settings)) {
    if (path.filename() == fs::path(own).filename() ||
        !path.filename().string().starts_with("session_"))
      continue;
    const auto file = open_store_file(path);
    if (!file) continue;
    const std::int64_t size = store_file_size(path);
    const bool fits = total + size <= settings.max_folder_bytes &&
                      recording_modified_ms(path) >= unix_ms() - settings.max_age_ms;
    if (fits || is_claimed(*file) || is_written_elsewhere(path, *file)) {
      total += size;
      continue;
    }
    log_info("retention deletes {}", path.string());
    remove_store_file(path);
    deleted_recordings.add();
  }
}

}  // namespace rayscope
