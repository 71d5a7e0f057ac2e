#include <filesystem>

#include "archive/history_folder.h"
#include "archive/layout.h"
#include "archive/runs/archive.h"
#include "base/system.h"
#include "base/text.h"
#include "base/units.h"

namespace rayscope {
namespace {

using FoundRun = Result<std::shared_ptr<Run>>;

constexpr std::size_t kCandidatesNamed = 5;

bool is_not_found(const FoundRun& run) {
  return !run && run.error().kind == ErrorKind::NotFound;
}

// Clusters that share an archive run side by side, so a time may well fit several.
FoundRun the_only_one(Archive& archive, std::string_view typed, std::vector<std::string> names,
                      Deadline deadline) {
  if (names.size() == 1) return archive.run(names.front(), deadline);
  if (names.empty()) {
    return fail(ErrorKind::NotFound,
                "{} has no run {}. `rayscope history --archive {}` lists its runs.", archive.url(),
                quote(typed), shell_word(archive.url()));
  }
  const std::size_t count = names.size();
  names.resize(std::min(count, kCandidatesNamed));
  return invalid("{} fits {} runs: {}{}. Name one.", quote(typed), count, join(names, ", "),
                 count > names.size() ? " and more" : "");
}

// Without a time, this finds the latest.
FoundRun run_at_time(Archive& archive, std::string_view typed, std::optional<TimeSpan> time,
                     Deadline deadline) {
  TRY_ASSIGN(const auto list, archive.list(deadline));
  if (list->not_read > 0)
    return fail(ErrorKind::Timeout, "cannot find {} yet. {}", quote(typed), list->why_partial);
  std::vector<std::string> names;
  for (const auto& run : list->runs) {
    const RunSummary& summary = run->summary;
    const bool fits =
        time ? summary.started_ms <= time->last_ms && summary.last_seen_ms >= time->first_ms
             : names.empty();
    if (fits && run->can_be_opened()) names.push_back(run->name);
  }
  return the_only_one(archive, typed, std::move(names), deadline);
}

FoundRun run_in(const std::string& archive_url, std::string_view typed, Deadline deadline) {
  TRY_ASSIGN(const auto archive, Archive::open(archive_url));
  const std::optional<TimeSpan> time = parse_time_span(typed, unix_ms(), unix_ms());
  if (typed == "latest" || time) return run_at_time(*archive, typed, time, deadline);
  FoundRun named = archive->run(typed, deadline);
  if (!is_not_found(named) || !is_run_name(typed)) return named;
  // It may be a session's name, which lacks the run's suffix.
  TRY_ASSIGN(const Objects objects, open_object_store(archive->url()));
  TRY_ASSIGN(const ObjectListing listing,
             objects->list(fmt::format("{}{}-", kSummaryFolder, typed), deadline));
  std::vector<std::string> names;
  for (const StoredObject& object : listing.objects) {
    const std::filesystem::path key = object.key;
    if (key.extension() == kSummaryExtension) names.push_back(key.stem());
  }
  return the_only_one(*archive, typed, std::move(names), deadline);
}

FoundRun run_at_url(std::string_view url, Deadline deadline) {
  const std::size_t slash = url.rfind('/');
  if (url.ends_with('/') || url.substr(0, slash).ends_with(":/"))
    return invalid("a run is named as ARCHIVE/RUN, or as ARCHIVE/latest.");
  return run_in(std::string(url.substr(0, slash)), url.substr(slash + 1), deadline);
}

FoundRun run_at_path(const std::filesystem::path& path, Deadline deadline) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    return invalid("{} is a folder. Name a run in it, such as {}.", quote(path.native()),
                   quote((path / "latest").native()));
  }
  const bool may_be_in_archive = !std::filesystem::exists(path, ignored) &&
                                 path.extension() != ".rayscope" &&
                                 path.parent_path().has_relative_path() &&
                                 std::filesystem::is_directory(path.parent_path(), ignored);
  return may_be_in_archive ? run_at_url(path.native(), deadline) : run_in_file(path);
}

}  // namespace

FoundRun find_run(const std::string& typed, Deadline deadline) {
  constexpr std::string_view kFileScheme = "file://";
  if (typed.starts_with(kFileScheme)) return find_run(typed.substr(kFileScheme.size()), deadline);
  if (typed.find("://") != std::string::npos) return run_at_url(typed, deadline);
  if (typed.find('/') != std::string::npos) return run_at_path(typed, deadline);

  const Result<std::string> recording = find_recording(typed);
  std::error_code ignored;
  if (recording && std::filesystem::exists(*recording, ignored))
    return run_at_path(*recording, deadline);
  if (const auto archive = env("RAYSCOPE_ARCHIVE")) return run_in(*archive, typed, deadline);
  if (const auto folder = Archive::open_history_folder();
      folder && std::filesystem::exists((*folder)->url(), ignored)) {
    FoundRun uploaded = run_in((*folder)->url(), typed, deadline);
    if (!is_not_found(uploaded)) return uploaded;
  }
  if (!recording) return recording.error();
  return run_in_file(*recording);
}

}  // namespace rayscope
