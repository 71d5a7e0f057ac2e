#include "server/recording/archiving.h"

#include <filesystem>
#include <fstream>

#include "archive/replica/uploader.h"
#include "base/system.h"
#include "state/recorded_cluster.h"
#include "store/replica/archive_facts.h"

namespace rayscope {
namespace {

namespace fs = std::filesystem;

// A file of this kind in the history folder names the archive that lacks a part of a recording.
constexpr const char* kUnarchivedExtension = ".unarchived";
constexpr auto kPauseBetweenCatchUps = 60s;
constexpr auto kPauseAfterFailedCatchUp = 10s;
// A server that was killed is started again well within this.
constexpr auto kTimeToComeBack = 1min;

Result<std::unique_ptr<Archiving>> try_to_archive(const std::string& url, Store& store,
                                                  StateService& state,
                                                  const HistorySettings& history) {
  TRY_ASSIGN(Objects archive, open_object_store(url));
  if (!store.keeps_history()) return invalid("it is not being recorded.");
  TRY_ASSIGN(Facts facts, store.facts());
  TRY_ASSIGN(std::string run, name_in_archive(std::move(facts)));
  log_info("archiving to {}/{}", archive->url(), run);
  return std::make_unique<Archiving>(std::move(archive), std::move(run), store, state, history);
}

bool is_over(const RecordingSummary& recording) {
  return recording.state == "ENDED" ||
         (recording.state == "KILLED" &&
          recording.last_seen_ms < unix_ms() - to_ms(kTimeToComeBack));
}

}  // namespace

std::unique_ptr<Archiving> Archiving::start(const std::string& url, Store& store,
                                            StateService& state, const HistorySettings& history) {
  std::string problem;
  if (!url.empty()) {
    auto archiving = try_to_archive(url, store, state, history);
    if (archiving) return *std::move(archiving);
    problem = "RAYSCOPE_ARCHIVE is set, but this run is not archived: " + archiving.error().message;
    log_error("{}", problem);
  }
  // An earlier server may have left a problem of its own.
  if (auto facts = store.facts(); facts && text_in((*facts)[kUploadProblemFact]) != problem)
    std::ignore = store.set_facts({{kUploadProblemFact, problem}});
  return nullptr;
}

Archiving::Archiving(Objects archive, std::string run, Store& store, StateService& state,
                     HistorySettings history)
    : archive_(std::move(archive)),
      history_(std::move(history)),
      own_mark_(mark_of(store.path())),
      upload_(store, state, archive_, std::move(run), [this] { unlink(own_mark_.c_str()); }) {
  std::ofstream(own_mark_) << archive_->url();
  catching_up_.emplace([this] {
    return outage_.note(upload_what_others_left()) ? kPauseBetweenCatchUps
                                                   : kPauseAfterFailedCatchUp;
  });
}

std::string Archiving::mark_of(const std::string& recording) const {
  return fs::path(history_.folder) /
         fs::path(recording).filename().replace_extension(kUnarchivedExtension);
}

Status Archiving::upload_what_others_left() const {
  std::map<std::string, std::string> recordings;  // by their marks
  for (std::string& path : list_recordings(history_)) recordings[mark_of(path)] = std::move(path);
  Status outcome;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(history_.folder, ignored)) {
    const std::string mark = entry.path();
    if (entry.path().extension() != kUnarchivedExtension || mark == own_mark_) continue;
    const auto path = recordings.find(mark);
    if (path == recordings.end()) {
      // Retention has deleted the recording, unless it is too new to have been listed.
      if (entry.last_write_time(ignored) < fs::file_time_type::clock::now() - kTimeToComeBack)
        fs::remove(mark, ignored);
      continue;
    }
    if (const auto url = read_file(mark); !url || *url != archive_->url()) continue;
    const auto recording = summarize_recording(path->second);
    if (!recording || !is_over(*recording)) continue;
    const auto uploaded = upload_recording(path->second, archive_);
    if (uploaded) {
      log_info("finished the upload of {}", uploaded->url);
      fs::remove(mark, ignored);
    } else if (uploaded.error().kind == ErrorKind::InvalidArgument) {
      log_warning("{} `rayscope history upload` tries again.", uploaded.error().message);
      fs::remove(mark, ignored);
    } else {
      outcome = uploaded.error();
    }
  }
  return outcome;
}

}  // namespace rayscope
