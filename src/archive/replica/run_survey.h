#pragma once

#include "archive/replica/segment_name.h"

namespace rayscope {

// What an archive holds of a run at one moment, as far as names and times tell.
struct RunSurvey {
  std::vector<StoredSegment> segments;
  std::int64_t last_commit = 0;   // the latest that was ever there, as far as is known
  bool is_finished = false;       // that commit was the recording's end
  std::int64_t last_rows_ms = 0;  // when a segment was last written
  bool is_live = false;           // it is not finished, and its head has written lately
};

// Fails with NotFound if the archive has no such run.
Result<RunSurvey> survey_run(const ObjectStore& archive, std::string_view run, Deadline deadline);

}  // namespace rayscope
