// The columns of what the server keeps of the doctor's checks.
#include "model/common_columns.h"

namespace rayscope::catalog {

using namespace column_flags;
using enum ColumnType;

ResourceSpec findings() {
  ResourceSpec spec{
      .resource = Resource::Findings,
      .name = "findings",
      .singular = "finding",
      .python_class = "FindingState",
      .help = "One episode of a doctor's finding, as it was when last found.",
      .id_column = "finding_id",
      .id_length = 16,
      .key_columns = {"finding_id"},
      .state_column = "state",
      .summary_column = "code",
      .created_column = "start_time_ms",
      .started_column = "start_time_ms",
      .ended_column = "end_time_ms",
      .table_columns = {"finding_id", "state", "severity", "code", "start_time_ms", "duration_ms",
                        "summary"},
      .columns = {
          id("finding_id", Resource::Findings, "The episode's id."),
          {"code", Text, "The kind of finding."},
          {"severity", Enum, "How grave it is.", 0, {"info", "warning", "error"}},
          {"state", Enum, "Whether it goes on.", 0, {"OPEN", "CLOSED"}},
          {"summary", Text, "The cause, in one sentence."},
          id("job_id", Resource::Jobs, "Its job; null if it concerns several or the cluster."),
          {"start_time_ms", Time, "When it was first found."},
          {"end_time_ms", Time, "When it was found to be over."},
          {"last_found_ms", Time, "When it was last found.", kDetail},
          {"missing_since_ms", Time, "Since when it has not been found. It closes a little later.",
           kDetail},
          {"subjects", Array, "The things that it is about.", kDetail},
          {"evidence", Array, "The lines of its evidence.", kDetail | kOfTexts},
          {"stacks", Array, "The stacks that show it.", kDetail},
          {"remedy", Text, "What to do.", kDetail},
          {"jobs", Array, "Every job that it concerns.", kDetail | kOfTexts},
          {"identity", Text, "The same for all episodes of one problem.", kDetail},
          live("Whether it is open."),
          age(),
          duration(),
      }};
  for (Column& column : spec.columns) column.flags |= kNotInRay;
  return spec;
}

ResourceSpec finding_reports() {
  return {.resource = Resource::FindingReports,
          .name = "reports",
          .singular = "report",
          .key_columns = {"finding_id", "time_ms"},
          .columns = {id("finding_id", Resource::Findings, "The episode."),
                      {"time_ms", Time, "When the finding read like this."},
                      {"severity", Text, "As in findings."},
                      {"summary", Text, "As in findings."},
                      {"subjects", Array, "As in findings."},
                      {"evidence", Array, "As in findings."},
                      {"stacks", Array, "As in findings."},
                      {"remedy", Text, "As in findings."}}};
}

ResourceSpec checks() {
  return {.resource = Resource::Checks,
          .name = "checks",
          .singular = "check",
          .key_columns = {"first_ms"},
          .columns = {{"first_ms", Time, "The first of a run of checks that lacked the same data."},
                      {"last_ms", Time, "The last of them."},
                      {"unchecked", Array, "Each rule that lacked data, with the reason."}}};
}

}  // namespace rayscope::catalog
