#pragma once

#include "libraries/record_book.h"
#include "libraries/session_files.h"

namespace rayscope {

// By a trial's id.
inline constexpr std::string_view kTrialRecord = "trial/";
// By the name of a trial's folder. Its worker may be on another node than its driver.
inline constexpr std::string_view kTrialWorkerRecord = "trial_worker/";

// Reads the files that Tune's driver keeps in the session's folder. Tune has no metrics.
class TuneReader {
 public:
  Status read(SessionFiles& files, FileTails& tails, RecordBook& records);

  // `folder` is that of the experiment's state, in which each trial has one of its own.
  void read_state(const std::string& folder, std::string_view text, RecordBook& records);
  void read_results(std::string_view lines, RecordBook& records);

 private:
  // Calls `take` with each file that has changed since it was last read.
  Status read_changed(SessionFiles& files, std::string_view glob, std::int64_t max_bytes,
                      const std::function<void(const std::string&, std::string_view)>& take);
  void find_workers(SessionFiles& files, RecordBook& records);

  std::map<std::string, std::int64_t> modified_ns_;
  std::map<std::string, std::string> trial_in_folder_;
  std::map<std::string, std::uint64_t> state_hashes_;  // by trial
  int searches_left_ = 0;
};

}  // namespace rayscope
