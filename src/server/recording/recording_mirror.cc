#include "server/recording/recording_mirror.h"

#include <unistd.h>

#include <array>
#include <filesystem>

#include "store/file/store_file.h"
#include "store/replica/archive_facts.h"

namespace rayscope {
namespace {

namespace fs = std::filesystem;

constexpr auto kPause = 10s;
constexpr auto kPlausibleCopy = 1s;
// A server that was killed is started again well within this.
constexpr auto kRestartTime = 1min;

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

Status move_recording(const std::string& path, const std::string& destination) {
  TRY(replace_with_copy(path, destination, {}));
  remove_store_file(path);
  return {};
}

bool was_written_lately(const std::string& path) {
  std::error_code missing;  // a missing file gives the earliest time
  return std::max(fs::last_write_time(path, missing), fs::last_write_time(path + "-wal", missing)) >
         fs::file_time_type::clock::now() - kRestartTime;
}

}  // namespace

RecordingMirror::RecordingMirror(Store& store, std::string destination)
    : store_(store), destination_(std::move(destination)) {
  thread_.emplace([this] { return step(); });
}

void RecordingMirror::finish() {
  if (!thread_) return;
  thread_.reset();
  store_.end_log();
  outage_.note(move_recording(store_.path(), destination_));
}

Clock::duration RecordingMirror::step() {
  const auto began = Clock::now();
  const Status copied = replace_with_copy(
      store_.path(), destination_, {{"copy_of", fmt::format("{}:{}", host_name(), store_.path())}});
  const auto took = Clock::now() - began;
  outage_.note(copied ? move_abandoned_recordings() : copied);
  return std::max<Clock::duration>(kPause, pacer_.rest_after(took, kPlausibleCopy));
}

// Moves the recordings of earlier clusters on this host whose servers were killed.
Status RecordingMirror::move_abandoned_recordings() const {
  const fs::path own = store_.path();
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(own.parent_path(), ignored)) {
    const fs::path& path = entry.path();
    if (path.filename() == own.filename() || !path.filename().string().starts_with("session_") ||
        path.extension() != own.extension() || was_written_lately(path)) {
      continue;
    }
    if (const auto file = open_store_file(path); file && !is_claimed(*file))
      TRY(move_recording(path, fs::path(destination_).replace_filename(path.filename())));
  }
  return {};
}

Status fetch_mirrored(const std::string& destination, const std::string& live_path) {
  if (access(live_path.c_str(), F_OK) == 0 || access(destination.c_str(), F_OK) != 0) return {};
  TRY_ASSIGN(const auto copy, Store::open_to_read(destination));
  TRY_ASSIGN(Facts facts, copy->facts());
  Facts changes = {{"copy_of", ""}};
  if (const std::string_view original = text_in(facts["copy_of"]); !original.empty()) {
    changes[kResumedFromCopyFact] = unix_ms();
    changes["trouble"] = fmt::format(
        "The recording went on from a copy, and lacks the last that was written to {}.", original);
  }
  return replace_with_copy(destination, live_path, changes);
}

}  // namespace rayscope
