#pragma once

#include "doctor/rules.h"
#include "state/state_view.h"

namespace rayscope {

// One stretch of time in which a problem was found. An alarm and an `info` are separate episodes.
struct Episode {
  std::string id;
  Finding finding;  // as it was when last found
  std::int64_t start_ms = 0;
  std::int64_t last_found_ms = 0;
  std::int64_t missing_since_ms = 0;  // set while it waits to be closed
  std::int64_t end_ms = 0;

  bool is_alarm() const { return finding.severity != Severity::Info; }
};

// Rows of Resource::Findings and FindingReports.
Row episode_row(const Episode& episode);
Row report_row(const Episode& episode);
std::vector<Episode> read_episodes(StateView& view, const Selection& selection, std::size_t limit);

// Follows the findings from one check to the next.
class EpisodeBook {
 public:
  // An episode closes once it has not been found for this long. One that comes back soon after
  // must stay away four times as long the next time, so that it cannot flap.
  static constexpr std::int64_t kHoldMs = 30'000;

  struct Changes {
    std::vector<Episode> to_store;
    std::vector<Episode> to_report;  // their evidence is kept as it is now
  };

  // `open` are those that an earlier server left.
  explicit EpisodeBook(std::vector<Episode> open);

  // An episode stays open while its rule is blind, unless all its jobs are among `ended_jobs`.
  Changes update(const Diagnosis& diagnosis, const std::set<std::string>& ended_jobs,
                 std::int64_t now_ms);
  std::vector<Episode> open_alarms() const;

 private:
  using Key = std::pair<std::string, bool>;  // the finding's identity, and whether it is an alarm
  struct Open {
    Episode episode;
    std::int64_t hold_ms = kHoldMs;
    std::int64_t stored_ms = 0;
    std::int64_t reported_ms = 0;
  };
  struct Closed {
    std::int64_t closed_ms;
    std::int64_t hold_ms;
  };

  void note_found(const Finding& finding, std::int64_t now_ms, Changes& changes);

  std::map<Key, Open> open_;
  std::map<Key, Closed> closed_;
};

}  // namespace rayscope
