#include "archive/runs/run_lister.h"

#include <filesystem>

#include "archive/layout.h"
#include "archive/runs/file_summary.h"
#include "archive/runs/run_fields.h"
#include "base/parallel.h"
#include "base/units.h"
#include "state/recorded_cluster.h"

namespace rayscope {
namespace {

constexpr std::size_t kFetchesAtOnce = 16;
constexpr std::size_t kRecordingsAtOnce = 2;
// A copy of a large recording on a slow disk is replaced only every few minutes.
constexpr Millis kSilenceOfACopy = 1h;

// A run that the archive has, before its summary is known.
struct RunEntry {
  ListedRun run;
  std::string version;
  std::int64_t summary_bytes = 0;
  bool is_brief = false;

  std::shared_ptr<const ListedRun> listed;  // null until it has been read
  bool is_settled = false;                  // whether `listed` holds for as long as `version` does
  bool is_gone = false;
};

Result<std::vector<RunEntry>> uploaded_runs(const ArchivePlace& place, std::int64_t detailed_bytes,
                                            Deadline deadline) {
  std::vector<RunEntry> entries;
  auto listing = place.objects->list(kSummaryFolder, deadline);
  if (!listing && listing.error().kind == ErrorKind::NotFound && place.may_be_missing)
    return entries;
  if (!listing) return listing.error();
  std::ranges::stable_sort(listing->objects, std::greater(), &StoredObject::modified_ms);
  entries.reserve(listing->objects.size());
  for (const StoredObject& object : listing->objects) {
    std::string_view name = std::string_view(object.key).substr(kSummaryFolder.size());
    if (!name.ends_with(kSummaryExtension)) continue;
    name.remove_suffix(kSummaryExtension.size());
    if (!is_run_name(name)) continue;
    if (std::cmp_less_equal(object.size, kLargestSummaryBytes)) detailed_bytes -= object.size;
    const bool is_brief = detailed_bytes < 0;
    // A head that writes the same summary again still shows that it is alive.
    entries.push_back({{.name = std::string(name),
                        .url = fmt::format("{}/{}", place.objects->url(), name),
                        .modified_ms = object.modified_ms},
                       fmt::format("{} {} {:d}", object.version, object.modified_ms, is_brief),
                       object.size,
                       is_brief});
  }
  return entries;
}

void add_plain_recordings(const HistorySettings& settings, std::vector<RunEntry>& entries) {
  std::set<std::string> taken;
  const std::vector<std::string> paths = list_recordings(settings);
  if (paths.empty()) return;
  for (const RunEntry& entry : entries) taken.insert(entry.run.name);
  for (const std::filesystem::path path : paths) {
    const std::int64_t size = recording_size(path);
    const std::int64_t modified_ms = recording_modified_ms(path);
    std::error_code ignored;
    entries.push_back(
        {{.name = taken.contains(path.stem()) ? path.filename() : path.stem(),
          .url = path,
          .is_file = true,
          .size_bytes = size,
          .modified_ms = modified_ms},
         fmt::format("{} {}", std::filesystem::file_size(path, ignored), modified_ms)});
  }
}

void leave_out_details(RunSummary& summary) {
  visit_lists(summary, []<typename List>(std::string_view, List& list, std::size_t,
                                         std::int64_t& left_out) {
    left_out = std::min(left_out + std::ssize(std::exchange(list, List())), kLargestNumber);
  });
}

// A summary says what its writer last knew. Only the time since then shows that the writer is gone.
void judge_silence(ListedRun& run) {
  RunSummary& summary = run.summary;
  const std::int64_t silent_ms = unix_ms() - run.modified_ms;
  if (run.is_file) {
    if (summary.state != RunState::Copy || silent_ms < kSilenceOfACopy.count()) return;
  } else if (summary.upload.is_finished) {
    return;
  } else if (silent_ms < to_ms(kSilenceOfAHead)) {
    if (!run.is_live()) summary.state = RunState::Recording;  // its upload is still under way
    return;
  }
  const bool can_open = run.is_file || summary.upload.last_segment > 0;
  summary.state = can_open ? RunState::CutOff : RunState::HalfWritten;
  for (RunJob& job : summary.jobs) {
    if (job.status == "RUNNING" || job.status == "PENDING") job.status = "UNKNOWN";
  }
  if (summary.outcome == RunOutcome::Failed) return;
  summary.outcome = RunOutcome::Unknown;
  summary.cause = can_open ? "Its head went silent: it was lost, or cannot reach the archive."
                           : "Its upload stopped before there was enough to open it.";
}

void set_summary(RunEntry& entry, Result<RunSummary> summary) {
  ListedRun& run = entry.run;
  if (summary) {
    run.summary = *std::move(summary);
    if (!run.is_file) run.size_bytes = run.summary.upload.size_bytes;
    if (entry.is_brief) leave_out_details(run.summary);
    judge_silence(run);
  } else {
    run.summary.cause = cut_text(summary.error().message, kLongestText);
  }
  entry.listed = std::make_shared<const ListedRun>(std::move(run));
}

void fetch_summary(const ObjectStore& objects, Deadline deadline, RunEntry& entry) {
  if (std::cmp_greater(entry.summary_bytes, kLargestSummaryBytes))
    return set_summary(entry, invalid("its summary is too large to be one."));
  const Result<std::string> stored = objects.get(summary_key(entry.run.name), deadline);
  if (stored) {
    set_summary(entry, parse_stored_summary(*stored));
    entry.is_settled = !entry.listed->is_live();
  } else if (stored.error().kind == ErrorKind::NotFound) {
    entry.is_gone = true;
  } else if (stored.error().kind != ErrorKind::Timeout) {
    set_summary(entry, stored.error());
  }
}

void summarize_file(Deadline deadline, RunEntry& entry) {
  const Deadline doctors_deadline = sooner(deadline, time_left(deadline) / 2);
  Result<RunSummary> summary = summarize_run_in_file(entry.run.url, deadline);
  std::error_code error;
  entry.is_gone = !summary && std::filesystem::symlink_status(entry.run.url, error).type() ==
                                  std::filesystem::file_type::not_found;
  if (entry.is_gone || (!summary && summary.error().kind == ErrorKind::Timeout)) return;
  const bool is_whole = summary && Clock::now() < doctors_deadline;
  set_summary(entry, std::move(summary));
  entry.is_settled = is_whole && !entry.listed->is_live();
}

void read_in_turn(const std::vector<RunEntry*>& entries, std::size_t at_once, Deadline deadline,
                  const std::function<void(RunEntry&)>& read) {
  std::atomic<std::size_t> next = 0;
  in_parallel(std::min(at_once, entries.size()), [&](std::size_t) {
    for (std::size_t at = next++; at < entries.size() && Clock::now() < deadline; at = next++)
      read(*entries[at]);
  });
}

std::string why_partial(std::int64_t not_read, std::int64_t brief) {
  if (not_read > 0) {
    return fmt::format("Time ran out with {} of the runs not read. Ask again to go on.",
                       format_count(not_read));
  }
  if (brief == 0) return "";
  return fmt::format(
      "To save memory, the oldest {} runs are listed without their jobs, findings and exceptions.",
      format_count(brief));
}

}  // namespace

Result<RunList> RunLister::list(Deadline deadline) {
  RunList list{.archive = place_.objects->url(), .listed_ms = unix_ms()};
  TRY_ASSIGN(std::vector<RunEntry> entries, uploaded_runs(place_, detailed_bytes_, deadline));
  if (place_.recordings) add_plain_recordings(*place_.recordings, entries);
  if (!known_) known_ = entries.empty() ? RunIndex() : load_run_index(list.archive);

  std::vector<RunEntry*> to_fetch;
  std::vector<RunEntry*> to_summarize;
  std::size_t unchanged = 0;
  for (RunEntry& entry : entries) {
    const auto known = known_->find(entry.run.url);
    if (known != known_->end() && known->second.version == entry.version &&
        known->second.run->name == entry.run.name) {
      entry.listed = known->second.run;
      entry.is_settled = true;
      ++unchanged;
    } else {
      (entry.run.is_file ? to_summarize : to_fetch).push_back(&entry);
    }
  }
  // The rest of the time is for the index and the answer.
  const Deadline reading = sooner(deadline, time_left(deadline) * 9 / 10);
  read_in_turn(to_fetch, kFetchesAtOnce, reading,
               [&](RunEntry& entry) { fetch_summary(*place_.objects, reading, entry); });
  read_in_turn(to_summarize, kRecordingsAtOnce, reading,
               [&](RunEntry& entry) { summarize_file(reading, entry); });

  const std::size_t settled = std::ranges::count_if(entries, &RunEntry::is_settled);
  if (settled != unchanged || unchanged != known_->size()) {
    known_->clear();
    for (const RunEntry& entry : entries) {
      if (entry.is_settled) (*known_)[entry.listed->url] = {entry.version, entry.listed};
    }
    save_run_index(list.archive, *known_);
  }
  for (const RunEntry& entry : entries) {
    if (entry.listed) list.runs.push_back(entry.listed);
    if (!entry.listed && !entry.is_gone) ++list.not_read;
  }
  std::ranges::sort(list.runs, std::greater(), [](const auto& run) {
    return std::pair(run->seen_ms(), std::string_view(run->name));
  });
  list.why_partial =
      why_partial(list.not_read, std::ranges::count_if(entries, &RunEntry::is_brief));
  return list;
}

}  // namespace rayscope
