#include "archive/replica/run_survey.h"

#include "archive/layout.h"
#include "archive/runs/run_summary.h"
#include "base/text.h"

namespace rayscope {

Result<RunSurvey> survey_run(const ObjectStore& archive, std::string_view run, Deadline deadline) {
  // The summary comes first, so that every segment which it names is in the listing.
  const auto summary = archive.get(summary_key(run), deadline);
  if (!summary && summary.error().kind != ErrorKind::NotFound) return summary.error();
  RunSurvey survey;
  TRY_ASSIGN(survey.segments, list_segments(archive, run, deadline));
  if (!summary && survey.segments.empty()) {
    return fail(ErrorKind::NotFound, "{} has no run {}. `rayscope history --archive` lists them.",
                archive.url(), quote(run));
  }
  // The rows can be read without a summary.
  if (const auto progress = upload_progress_in(summary ? *summary : "")) {
    survey.last_commit = progress->last_segment;
    survey.is_finished = progress->is_finished;
  }
  for (const auto& [name, object] : survey.segments) {
    survey.last_rows_ms = std::max(survey.last_rows_ms, object.modified_ms);
    if (name.kind == SegmentName::Kind::Part || name.last < survey.last_commit) continue;
    survey.last_commit = name.last;
    survey.is_finished = name.kind == SegmentName::Kind::End;
  }
  if (survey.is_finished) return survey;
  const std::int64_t lately_ms = unix_ms() - to_ms(kSilenceOfAHead);
  survey.is_live = survey.last_rows_ms > lately_ms;
  if (survey.is_live) return survey;
  // A head whose recording is paused writes only its summary.
  TRY_ASSIGN(const ObjectListing listing, archive.list(summary_key(run), deadline));
  survey.is_live = !listing.objects.empty() && listing.objects.front().modified_ms > lately_ms;
  return survey;
}

}  // namespace rayscope
