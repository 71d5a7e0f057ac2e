#pragma once

#include "archive/runs/run_list.h"

namespace rayscope {

// An ended run with one job, which began at `start_ms`.
inline RunSummary sample_summary(std::int64_t start_ms, std::int64_t duration_ms = 100,
                                 const std::string& status = "SUCCEEDED",
                                 const std::string& job = "etl.py") {
  return {
      .session_name = fmt::format("session_{}", start_ms),
      .state = RunState::Ended,
      .outcome = status == "FAILED" ? RunOutcome::Failed : RunOutcome::Succeeded,
      .started_ms = start_ms,
      .last_seen_ms = start_ms + duration_ms,
      .upload = {.size_bytes = 1000, .last_segment = 1'800'000'000'000'000, .is_finished = true},
      .jobs = {{.name = job,
                .job_id = "01000000",
                .status = status,
                .start_ms = start_ms,
                .end_ms = start_ms + duration_ms}}};
}

// Takes the oldest first, and names each run after its session.
inline RunList list_of_runs(const std::vector<RunSummary>& summaries) {
  RunList list{.archive = "/archive", .listed_ms = unix_ms()};
  for (const RunSummary& summary : summaries | std::views::reverse) {
    list.runs.push_back(
        std::make_shared<ListedRun>(ListedRun{.name = summary.session_name,
                                              .size_bytes = summary.upload.size_bytes,
                                              .summary = summary,
                                              .modified_ms = summary.last_seen_ms}));
  }
  return list;
}

}  // namespace rayscope
