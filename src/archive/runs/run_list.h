#pragma once

#include "archive/runs/run_summary.h"

namespace rayscope {

struct ListedRun {
  std::string name;  // what Archive::run() takes
  std::string url;   // what --history takes: ARCHIVE/NAME, or the path of a plain recording
  bool is_file = false;
  std::int64_t size_bytes = 0;
  // If its state is Unreadable, only `cause` is set, and says why.
  RunSummary summary;
  std::int64_t modified_ms = 0;  // of its summary or its file, by the store's clock

  // Whether a head or a server may still be writing it.
  bool is_live() const {
    return summary.state == RunState::Recording || summary.state == RunState::Paused ||
           summary.state == RunState::Copy;
  }
  bool can_be_opened() const {
    return summary.state != RunState::Unreadable && summary.state != RunState::HalfWritten;
  }
  // When it was last seen or, if that is unknown, written.
  std::int64_t seen_ms() const {
    return summary.last_seen_ms != 0 ? summary.last_seen_ms : modified_ms;
  }
};

// An archive at one moment. Lists share the runs that have not changed between them.
struct RunList {
  std::string archive;                                 // its URL
  std::vector<std::shared_ptr<const ListedRun>> runs;  // the one that was last seen comes first
  std::int64_t listed_ms = 0;
  std::int64_t not_read = 0;  // the runs that are missing from `runs`, for lack of time
  std::string why_partial;    // a sentence; empty if the list is whole and current

  // Null if there is none.
  const ListedRun* find(std::string_view name) const {
    const auto found = std::ranges::find(runs, name, &ListedRun::name);
    return found != runs.end() ? found->get() : nullptr;
  }
};

}  // namespace rayscope
