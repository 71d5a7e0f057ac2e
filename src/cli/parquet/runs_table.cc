#include "cli/parquet/runs_table.h"

#include <boost/json/value_from.hpp>

#include "archive/runs/run_questions.h"

namespace rayscope {
namespace {

// All but the last three are keys of run_json().
constexpr std::array<ParquetColumn, 21> kColumnsOfRuns = {{
    {"url", ParquetType::Text},
    {"session_name", ParquetType::Text},
    {"ray_version", ParquetType::Text},
    {"state", ParquetType::Text},
    {"outcome", ParquetType::Text},
    {"cause", ParquetType::Text},
    {"started_ms", ParquetType::Timestamp},
    {"last_seen_ms", ParquetType::Timestamp},
    {"size_bytes", ParquetType::Integer},
    {"tasks", ParquetType::Integer},
    {"failed_tasks", ParquetType::Integer},
    {"jobs", ParquetType::JsonText},
    {"findings", ParquetType::JsonText},
    {"exceptions", ParquetType::JsonText},
    {"jobs_left_out", ParquetType::Integer},
    {"findings_left_out", ParquetType::Integer},
    {"exceptions_left_out", ParquetType::Integer},
    {"failures_not_read", ParquetType::Integer},
    {"lost", ParquetType::IntegerMap},
    {"warnings", ParquetType::TextList},
    {"exported_ms", ParquetType::Timestamp},
}};

Value cell_of(const Json& value) {
  if (value.is_null()) return {};
  if (const auto integer = integer_of(value)) return *integer;
  return value.is_string() ? std::string(text_of(value)) : to_json(value);
}

}  // namespace

Status write_runs_table(ParquetFolder& folder, const ListedRun& run, const Notes& notes) {
  boost::json::object fields = run_json(run);
  fields["lost"] = boost::json::value_from(notes.lost);
  fields["warnings"] = boost::json::value_from(notes.warnings);
  fields["exported_ms"] = unix_ms();
  Row row;
  for (const ParquetColumn& column : kColumnsOfRuns) row.push_back(cell_of(fields[column.name]));
  TRY(folder.begin_table("runs", {kColumnsOfRuns.begin(), kColumnsOfRuns.end()}));
  TRY(folder.add_row(row));
  return folder.end_view();
}

}  // namespace rayscope
