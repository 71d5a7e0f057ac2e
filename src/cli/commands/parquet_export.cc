#include "cli/commands/parquet_export.h"

#include <set>

#include "archive/layout.h"
#include "archive/runs/file_summary.h"
#include "archive/runs/run_questions.h"
#include "base/text.h"
#include "base/units.h"
#include "base/version.h"
#include "cli/client/connection.h"
#include "cli/output/terminal.h"
#include "cli/parquet/runs_table.h"
#include "state/recorded_cluster.h"

namespace rayscope {
namespace {

// A recording gets the name that it would have in an archive. So a run is one partition wherever it
// was read from, and two files of one name are two.
std::string partition_of(const ListedRun& run) {
  return run.is_file ? run_name(run.summary.session_name, run.summary.started_ms) : run.name;
}

// Stays the same only as long as an export would write the same rows.
std::string export_version_of(const ListedRun& run) {
  if (run.is_live()) return random_hex(8);
  return fmt::format("{} {:x} {:x}", rayscope_version(), hash_of_sql_views(),
                     stable_hash(to_json(run_json(run))));
}

Result<std::shared_ptr<const ListedRun>> listed_in_its_archive(const std::string& url,
                                                               Deadline deadline) {
  const std::size_t slash = url.rfind('/');
  TRY_ASSIGN(const auto archive, Archive::open(url.substr(0, slash)));
  TRY_ASSIGN(const auto list, archive->list(deadline));
  const auto found = std::ranges::find(list->runs, url.substr(slash + 1), &ListedRun::name);
  if (found != list->runs.end()) return *found;
  return fail(ErrorKind::Unavailable, "{} is not in the list of runs. {}", url, list->why_partial);
}

Result<std::shared_ptr<const ListedRun>> listed_run_of(const StateService& state,
                                                       Deadline deadline) {
  const std::string url = state.recording_name().value_or("");
  // Only its archive knows whether a run is live, or was cut off.
  if (url != state.recording_path()) return listed_in_its_archive(url, deadline);
  ListedRun file{.url = url, .is_file = true, .size_bytes = recording_size(url)};
  TRY_ASSIGN(file.summary, summarize_run_in_file(url, deadline));
  return std::make_shared<const ListedRun>(std::move(file));
}

// Returns false if the folder had it already.
Result<bool> export_one_run(ParquetFolder& folder, const ListedRun& listed, Millis timeout) {
  if (!listed.can_be_opened()) return invalid("{}", listed.summary.cause);
  const std::string name = partition_of(listed);
  TRY_ASSIGN(const auto scratch, folder.begin_run(name, export_version_of(listed)));
  if (!scratch) return false;
  TRY_ASSIGN(const auto state, open_recorded_run(listed.url, timeout));
  TRY_ASSIGN(const Notes notes, export_views(*state, *scratch, folder));
  TRY(write_runs_table(folder, listed, notes));
  TRY(folder.commit_run());
  for (const std::string& warning : notes.warnings)
    print_note("warning", fmt::format("{}: {}", name, warning));
  return true;
}

// A run that cannot be read keeps no other from being exported.
Result<int> export_runs(const RunList& chosen, const std::string& path, Millis timeout) {
  if (path.empty() || path.find("://") != std::string::npos) {
    return invalid("{} is not a folder. Export to one, and copy that, as with `aws s3 sync`.",
                   quote(path));
  }
  TRY_ASSIGN(const auto folder, ParquetFolder::open(path));
  std::set<std::string> done;
  std::int64_t written = 0;
  std::int64_t failed = 0;
  for (const auto& run : chosen.runs) {
    // Of several copies of a run, the list has the latest first.
    if (done.contains(partition_of(*run))) continue;
    const Result<bool> is_new = export_one_run(*folder, *run, timeout);
    if (is_new) {
      done.insert(partition_of(*run));
      written += *is_new ? 1 : 0;
      continue;
    }
    if (folder->is_broken() || chosen.runs.size() == 1) return is_new.error();
    print_note("warning", fmt::format("{} is not exported: {}", run->name, is_new.error().message));
    ++failed;
  }
  print_out(printable(path) + "\n");
  print_note("note", fmt::format("runs: {} written, {} unchanged.", format_count(written),
                                 format_count(std::ssize(done) - written)));
  if (!chosen.why_partial.empty()) return Error{ErrorKind::Unavailable, chosen.why_partial};
  if (failed == 0) return 0;
  return invalid("{} of {} runs could not be read.", format_count(failed),
                 format_count(std::ssize(chosen.runs)));
}

}  // namespace

Result<int> export_run_to_parquet(const std::string& run, const std::string& folder,
                                  Millis timeout) {
  TRY_ASSIGN(const auto state, open_recorded_run(run, timeout));
  TRY_ASSIGN(const auto listed, listed_run_of(*state, after(timeout)));
  return export_runs({.runs = {listed}}, folder, timeout);
}

Result<int> export_archive_to_parquet(Archive& archive, const RunFilter& filter,
                                      const std::string& folder, Millis timeout) {
  TRY_ASSIGN(const auto list, archive.list(after(timeout)));
  RunList chosen = *list;
  std::erase_if(chosen.runs, [&](const auto& run) { return !filter.matches(*run); });
  if (chosen.runs.empty() && chosen.why_partial.empty()) {
    return fail(ErrorKind::NotFound, "{} has no run{}.", archive.url(),
                list->runs.empty() ? "" : " that matches");
  }
  return export_runs(chosen, folder, timeout);
}

}  // namespace rayscope
