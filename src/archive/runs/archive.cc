#include "archive/runs/archive.h"

#include <filesystem>

#include "archive/layout.h"
#include "archive/runs/pruning.h"
#include "archive/runs/run_lister.h"
#include "base/mutex.h"
#include "base/system.h"
#include "base/text.h"
#include "base/units.h"

namespace rayscope {
namespace {

constexpr Millis kFreshnessOfAList = 2s;

// To a reader, wrong keys or a missing bucket are an archive that it cannot reach.
Error as_unreachable(Error error) {
  if (error.kind == ErrorKind::Unsupported) error.kind = ErrorKind::Unavailable;
  return error;
}

class ListedArchive final : public Archive {
 public:
  explicit ListedArchive(const ArchivePlace& place) : place_(place), lister_(place) {}

  const std::string& url() const override { return place_.objects->url(); }

  Result<std::shared_ptr<const RunList>> list(Deadline deadline) override {
    {
      const MutexLock lock(mutex_);
      const auto is_idle = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return !is_listing_; };
      if (!listing_ended_.wait_until(mutex_, deadline, is_idle))
        return earlier_list(fail(ErrorKind::Timeout, "{} is still being listed.", url()));
      if (latest_ && Clock::now() < fresh_until_) return latest_;
      is_listing_ = true;
    }
    Result<RunList> listed = list_without_throwing(deadline);
    const MutexLock lock(mutex_);
    is_listing_ = false;
    listing_ended_.notify_all();
    if (!listed) return earlier_list(as_unreachable(listed.error()));
    fresh_until_ = after(listed->not_read == 0 ? kFreshnessOfAList : 0ms);
    latest_ = std::make_shared<const RunList>(*std::move(listed));
    return latest_;
  }

  Result<std::shared_ptr<Run>> run(std::string_view name, Deadline deadline) override {
    if (is_run_name(name)) {
      const Result<std::string> summary = place_.objects->get(summary_key(name), deadline);
      if (summary) return run_in_archive(place_.objects, std::string(name));
      if (summary.error().kind != ErrorKind::NotFound) return as_unreachable(summary.error());
    }
    if (place_.recordings) {
      for (const std::filesystem::path path : list_recordings(*place_.recordings)) {
        if (path.stem() == name || path.filename() == name) return run_in_file(path);
      }
    }
    return fail(ErrorKind::NotFound, "{} has no run {}.", url(), quote(name));
  }

  Status remove(const ListedRun& run, Deadline deadline) override {
    TRY(check_may_delete(run, unix_ms()));
    TRY(run.is_file ? delete_recording(run.url) : remove_uploaded(run, deadline));
    const MutexLock lock(mutex_);
    fresh_until_ = {};
    return {};
  }

 private:
  // Those who wait for the listing must be woken, whatever happens to it.
  Result<RunList> list_without_throwing(Deadline deadline) {
    try {
      return lister_.list(deadline);
    } catch (const std::exception& error) {
      return fail(ErrorKind::Internal, "cannot list {}: {}", url(), error.what());
    }
  }

  Result<std::shared_ptr<const RunList>> earlier_list(const Error& error) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (!latest_) return error;
    auto earlier = std::make_shared<RunList>(*latest_);
    earlier->why_partial = fmt::format(
        "This list is {} old: {}",
        format_duration(static_cast<double>(unix_ms() - earlier->listed_ms)), error.message);
    return {std::move(earlier)};
  }

  Status remove_uploaded(const ListedRun& run, Deadline deadline) const {
    const ObjectStore& objects = *place_.objects;
    const std::array summary = {summary_key(run.name)};
    TRY_ASSIGN(const ObjectListing now, objects.list(summary[0], deadline));
    const auto found = std::ranges::find(now.objects, summary[0], &StoredObject::key);
    if (found != now.objects.end() && found->modified_ms != run.modified_ms)
      return invalid("{} has been written since it was listed.", run.name);
    TRY(remove_folder(rows_folder(run.name), deadline));
    return objects.remove(summary, deadline);
  }

  Status remove_folder(const std::string& folder, Deadline deadline) const {
    TRY_ASSIGN(ObjectListing listing, place_.objects->list(folder, deadline));
    for (const std::string& below : listing.folders) TRY(remove_folder(below, deadline));
    std::vector<std::string> keys;
    for (StoredObject& object : listing.objects) keys.push_back(std::move(object.key));
    return place_.objects->remove(keys, deadline);
  }

  const ArchivePlace place_;
  RunLister lister_;  // used only by the thread that has set is_listing_

  mutable Mutex mutex_;
  ConditionVariable listing_ended_;
  bool is_listing_ ABSL_GUARDED_BY(mutex_) = false;
  std::shared_ptr<const RunList> latest_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point fresh_until_ ABSL_GUARDED_BY(mutex_);
};

Result<std::shared_ptr<Archive>> open_archive_at(std::string_view url, bool may_be_missing) {
  ArchivePlace place{.may_be_missing = may_be_missing};
  TRY_ASSIGN(place.objects, open_object_store(url));
  if (place.objects->url().starts_with('/')) {
    const Result<HistorySettings> settings = history_settings();
    place.recordings = settings ? *settings : HistorySettings();
    place.recordings->folder = place.objects->url();
  }
  return {std::make_shared<ListedArchive>(place)};
}

}  // namespace

Result<std::shared_ptr<Archive>> Archive::open(std::string_view url) {
  if (!url.empty()) return open_archive_at(url, false);
  const std::optional<std::string> usual = env("RAYSCOPE_ARCHIVE");
  return usual ? open_archive_at(*usual, false) : open_history_folder();
}

Result<std::shared_ptr<Archive>> Archive::open_history_folder() {
  TRY_ASSIGN(const HistorySettings settings, history_settings());
  if (settings.folder.empty()) return invalid("neither RAYSCOPE_HISTORY_DIR nor HOME is set.");
  return open_archive_at(settings.folder, true);
}

}  // namespace rayscope
