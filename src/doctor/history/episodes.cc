#include "doctor/history/episodes.h"

#include "base/clock.h"
#include "base/text.h"
#include "doctor/finding_json.h"

namespace rayscope {
namespace {

constexpr std::int64_t kLongestHoldMs = 32 * 60'000;
constexpr std::int64_t kRememberedMs = 30 * 60'000;
constexpr std::int64_t kFirstReportGapMs = 10'000;
// An `info` may stay for as long as the cluster runs, and hardly change.
constexpr std::int64_t kInfoStoredEveryMs = 60'000;

}  // namespace

Row episode_row(const Episode& episode) {
  const Finding& finding = episode.finding;
  RowBuilder row(Resource::Findings);
  row.set("finding_id", episode.id)
      .text("code", finding.code)
      .text("state", episode.end_ms == 0 ? "OPEN" : "CLOSED");
  set_finding_columns(row, finding);
  // A submission whose driver never connected has no job id.
  if (finding.jobs.size() == 1 && is_hex(*finding.jobs.begin()))
    row.set("job_id", *finding.jobs.begin());
  return row.time("start_time_ms", episode.start_ms)
      .time("end_time_ms", episode.end_ms)
      .time("last_found_ms", episode.last_found_ms)
      .time("missing_since_ms", episode.missing_since_ms)
      .set("jobs", JsonWriter().texts(finding.jobs).take())
      .set("identity", finding.identity)
      .flag("live", episode.end_ms == 0)
      .take();
}

Row report_row(const Episode& episode) {
  RowBuilder row(Resource::FindingReports);
  set_finding_columns(row.set("finding_id", episode.id).time("time_ms", episode.last_found_ms),
                      episode.finding);
  return row.take();
}

std::vector<Episode> read_episodes(StateView& view, const Selection& selection, std::size_t limit) {
  std::vector<Episode> episodes;
  for (const Record& row :
       view.newest(selection,
                   {"finding_id", "code", "severity", "summary", "subjects", "evidence", "stacks",
                    "remedy", "jobs", "identity", "start_time_ms", "last_found_ms",
                    "missing_since_ms", "end_time_ms"},
                   limit)) {
    Episode& episode = episodes.emplace_back(
        row.text("finding_id"), Finding{.code = row.text("code"), .identity = row.text("identity")},
        row.integer("start_time_ms"), row.integer("last_found_ms"), row.integer("missing_since_ms"),
        row.integer("end_time_ms"));
    read_finding_columns(row, episode.finding);
    const Json jobs = row.json("jobs");
    for (const Json& job : elements(jobs)) episode.finding.jobs.emplace(text_of(job));
  }
  return episodes;
}

EpisodeBook::EpisodeBook(std::vector<Episode> open) {
  for (Episode& episode : open) {
    const Key key(episode.finding.identity, episode.is_alarm());
    open_[key].episode = std::move(episode);
  }
}

void EpisodeBook::note_found(const Finding& finding, std::int64_t now_ms, Changes& changes) {
  const Key key(finding.identity, finding.severity != Severity::Info);
  const auto [entry, is_new] = open_.try_emplace(key);
  Open& open = entry->second;
  Episode& episode = open.episode;
  if (is_new) episode = {.id = random_hex(8), .start_ms = now_ms};
  if (is_new && closed_.contains(key))
    open.hold_ms = std::min(4 * closed_.at(key).hold_ms, kLongestHoldMs);
  // Each report is twice as far from the start as the one before, so a long episode has few.
  const bool is_reported =
      episode.finding.severity != finding.severity || open.reported_ms == 0 ||
      now_ms - open.reported_ms >= std::max(kFirstReportGapMs, open.reported_ms - episode.start_ms);
  const bool has_returned = std::exchange(episode.missing_since_ms, 0) != 0;
  episode.finding = finding;
  episode.last_found_ms = now_ms;
  if (is_reported) {
    open.reported_ms = now_ms;
    changes.to_report.push_back(episode);
  }
  if (is_reported || has_returned || episode.is_alarm() ||
      now_ms >= open.stored_ms + kInfoStoredEveryMs) {
    open.stored_ms = now_ms;
    changes.to_store.push_back(episode);
  }
}

EpisodeBook::Changes EpisodeBook::update(const Diagnosis& diagnosis,
                                         const std::set<std::string>& ended_jobs,
                                         std::int64_t now_ms) {
  Changes changes;
  std::set<Key> found;
  for (const Finding& finding : diagnosis.findings) {
    note_found(finding, now_ms, changes);
    found.emplace(finding.identity, finding.severity != Severity::Info);
  }
  for (auto entry = open_.begin(); entry != open_.end();) {
    auto& [key, open] = *entry;
    Episode& episode = open.episode;
    const std::set<std::string>& jobs = episode.finding.jobs;
    const bool has_changed_kind = found.contains({key.first, !key.second});
    const bool is_out_of_sight = diagnosis.blind.contains(episode.finding.code) &&
                                 !has_changed_kind &&
                                 (jobs.empty() || !std::ranges::includes(ended_jobs, jobs));
    if (found.contains(key) || is_out_of_sight) {
      ++entry;
      continue;
    }
    const bool has_just_gone = episode.missing_since_ms == 0;
    if (has_just_gone) episode.missing_since_ms = now_ms;
    const bool closes = now_ms - episode.missing_since_ms >= open.hold_ms ||
                        (has_changed_kind && !episode.is_alarm());
    if (closes) episode.end_ms = episode.missing_since_ms;
    if (closes || has_just_gone) changes.to_store.push_back(episode);
    if (closes) closed_[key] = {now_ms, open.hold_ms};
    entry = closes ? open_.erase(entry) : std::next(entry);
  }
  std::erase_if(closed_,
                [&](const auto& entry) { return entry.second.closed_ms < now_ms - kRememberedMs; });
  return changes;
}

std::vector<Episode> EpisodeBook::open_alarms() const {
  std::vector<Episode> alarms;
  for (const auto& [key, open] : open_) {
    if (open.episode.is_alarm()) alarms.push_back(open.episode);
  }
  return alarms;
}

}  // namespace rayscope
