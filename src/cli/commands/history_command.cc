#include <filesystem>

#include "api/route.h"
#include "archive/history_folder.h"
#include "archive/replica/uploader.h"
#include "archive/runs/pruning.h"
#include "archive/runs/run_questions.h"
#include "base/log.h"
#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/client/connection.h"
#include "cli/commands/command_list.h"
#include "cli/commands/parquet_export.h"
#include "cli/output/formats.h"
#include "cli/output/run_tables.h"
#include "cli/output/terminal.h"
#include "state/recorded_cluster.h"

namespace rayscope {
namespace {

constexpr std::size_t kRunsInATable = 100;
constexpr std::size_t kSparedRunsNamed = 5;

struct QuestionOfRuns {
  boost::json::object (*answer)(const RunList&, const RunQuery&);
  Table (*table)(const boost::json::array&);
  std::vector<std::string> csv_columns;
};

Result<RunFilter> run_filter_in(const Arguments& arguments) {
  Fields fields;
  for (const RunFilterKey& key : kRunFilterKeys) {
    for (const std::string& value : arguments.all(fmt::format("--{}", key.name))) {
      // An unset shell variable must not widen what `prune` deletes.
      if (trim(value).empty()) return invalid("--{} needs a value.", key.name);
      fields.emplace_back(key.name, value);
    }
  }
  return parse_run_filter(fields);
}

Status refuse_filters(const Arguments& arguments, std::string_view action,
                      std::string_view when = "") {
  for (const RunFilterKey& key : kRunFilterKeys) {
    if (arguments.has(fmt::format("--{}", key.name)))
      return invalid("`history {}` does not take --{}{}.", action, key.name, when);
  }
  return {};
}

Result<std::shared_ptr<Archive>> chosen_archive(const Arguments& arguments) {
  if (arguments.has("--archive") && arguments.has("--local"))
    return invalid("give --archive or --local, not both.");
  if (arguments.has("--archive") && arguments.get("--archive").empty())
    return invalid("--archive takes s3://BUCKET/PREFIX or a folder.");
  return arguments.has("--local") ? Archive::open_history_folder()
                                  : Archive::open(arguments.get("--archive"));
}

Result<std::size_t> limit_of_runs(const Arguments& arguments, Format format) {
  if (!arguments.has("--limit")) return format == Format::Table ? kRunsInATable : SIZE_MAX;
  const std::int64_t limit = parse_int(arguments.get("--limit")).value_or(0);
  if (limit < 1)
    return invalid("--limit takes a number above 0, not {}.", quote(arguments.get("--limit")));
  return static_cast<std::size_t>(limit);
}

std::string note_under_table(const Json& answer, bool is_history_folder) {
  const std::string_view place = text_of(member(answer, "archive"));
  const std::int64_t shown = std::ssize(elements(member(answer, "rows")));
  const std::int64_t matched = integer_of(member(answer, "matched")).value_or(0);
  const std::int64_t total = integer_of(member(answer, "total")).value_or(0);
  if (total == 0)
    return fmt::format("there is no {} in {}.", is_history_folder ? "recording" : "run", place);
  if (matched == 0)
    return fmt::format("nothing matches, in the {} runs of {}.", format_count(total), place);
  if (shown < matched) {
    return fmt::format("these are the first {} of {}. Use a filter, or --limit.",
                       format_count(shown), format_count(matched));
  }
  if (is_history_folder)
    return fmt::format("they are in {}. Read one with --history NAME, or --history latest.", place);
  return fmt::format("read a run with --history {}/RUN.", place);
}

Result<int> ask_across_runs(const Arguments& arguments, const QuestionOfRuns& question) {
  TRY_ASSIGN(const Format format, parse_format(arguments.get("--format"), Format::Table));
  TRY_ASSIGN(const Millis timeout, parse_timeout(arguments.get("--timeout")));
  RunQuery query;
  TRY_ASSIGN(query.filter, run_filter_in(arguments));
  TRY_ASSIGN(query.limit, limit_of_runs(arguments, format));
  TRY_ASSIGN(const auto archive, chosen_archive(arguments));
  TRY_ASSIGN(const auto list, archive->list(after(timeout)));
  const Json answer = question.answer(*list, query);
  const boost::json::array& rows = elements(member(answer, "rows"));
  if (format != Format::Table) {
    print_out(objects_in(format, rows, question.csv_columns));
  } else if (!rows.empty()) {
    print_out(question.table(rows).render(terminal_width()));
  }
  for (const Json& warning : elements(member(answer, "warnings")))
    print_note("warning", text_of(warning));
  if (format == Format::Table) {
    const auto folder = Archive::open_history_folder();
    print_note("note", note_under_table(answer, folder && (*folder)->url() == archive->url()));
  }
  return 0;
}

Result<int> print_runs(const Arguments& arguments) {
  return ask_across_runs(arguments, {list_runs,
                                     table_of_runs,
                                     {"path", "session_name", "state", "tasks", "failed_tasks",
                                      "started_ms", "last_seen_ms", "size_bytes", "ray_version",
                                      "name", "url", "outcome", "cause"}});
}

Result<int> print_jobs_of_runs(const Arguments& arguments) {
  if (!arguments.has("--job")) {
    return ask_across_runs(
        arguments,
        {list_jobs, table_of_jobs, {"name", "runs", "succeeded", "failed", "median_duration_ms"}});
  }
  return ask_across_runs(
      arguments, {list_job_runs,
                  table_of_job_runs,
                  {"run", "id", "name", "status", "start_ms", "duration_ms", "usual_duration_ms",
                   "change", "tasks", "failed_tasks", "message"}});
}

Result<int> print_exceptions_of_runs(const Arguments& arguments) {
  return ask_across_runs(arguments, {list_exceptions,
                                     table_of_exceptions,
                                     {"signature", "type", "site", "function", "runs", "count",
                                      "first_seen_ms", "last_seen_ms", "message"}});
}

std::string typed_recording(const Arguments& arguments) {
  return arguments.get("recording", arguments.get("--history", "latest"));
}

bool names_an_archive(const Arguments& arguments) {
  return arguments.has("--archive") || arguments.has("--local");
}

Result<std::string> run_to_export(const Arguments& arguments) {
  std::string typed = typed_recording(arguments);
  if (!names_an_archive(arguments) || typed.find('/') != std::string::npos) return typed;
  TRY_ASSIGN(const auto archive, chosen_archive(arguments));
  return fmt::format("{}/{}", archive->url(), typed);
}

Result<int> export_parquet(const Arguments& arguments) {
  TRY_ASSIGN(const Millis timeout, parse_timeout(arguments.get("--timeout")));
  const std::string folder = arguments.get("--output", arguments.get("file", "rayscope-parquet"));
  const bool names_a_run = arguments.has("recording") || arguments.has("--history");
  const Status unfiltered = refuse_filters(arguments, "export", " with the name of a run");
  if (names_a_run || (unfiltered && !names_an_archive(arguments))) {
    if (!unfiltered) return unfiltered.error();
    TRY_ASSIGN(const std::string run, run_to_export(arguments));
    return export_run_to_parquet(run, folder, timeout);
  }
  TRY_ASSIGN(const RunFilter filter, run_filter_in(arguments));
  TRY_ASSIGN(const auto archive, chosen_archive(arguments));
  return export_archive_to_parquet(*archive, filter, folder, timeout);
}

Result<int> export_run(const Arguments& arguments) {
  const std::string format = to_lower(arguments.get("--format"));
  if (format == "parquet") return export_parquet(arguments);
  if (!parse_format(format, Format::Table))
    return invalid("`history export` writes a recording, or with --format parquet, Parquet.");
  TRY(refuse_filters(arguments, "export", " without --format parquet"));
  TRY_ASSIGN(const Millis timeout, parse_timeout(arguments.get("--timeout")));
  TRY_ASSIGN(const std::string typed, run_to_export(arguments));
  TRY_ASSIGN(const auto state, open_recorded_run(typed, timeout));
  const std::string stem = std::filesystem::path(state->recording_name().value_or("")).stem();
  const std::string destination =
      arguments.get("--output", arguments.get("file", stem + "-export.rayscope"));
  TRY_ASSIGN(const ExportedRecording exported,
             export_recording_to(state->recording_path().value_or(""), destination));
  print_out(printable(destination) + "\n");
  print_note(
      "note",
      fmt::format("it has {}. {}", format_size(static_cast<double>(exported.size_bytes)),
                  exported.logs_are_masked
                      ? "In its logs, Ray's token, passwords in URLs and the secrets of "
                        "env_vars are masked. All else that programs printed is there."
                      : "An older rayscope recorded it, which masked nothing in logs, and no "
                        "password in a URL."));
  return 0;
}

Result<int> upload_run(const Arguments& arguments) {
  const std::string url = arguments.get("--archive", env("RAYSCOPE_ARCHIVE").value_or(""));
  if (url.empty()) return invalid("name the archive with --archive or RAYSCOPE_ARCHIVE.");
  TRY_ASSIGN(const Objects archive, open_object_store(url));
  TRY_ASSIGN(const std::string path, find_recording(typed_recording(arguments)));
  TRY_ASSIGN(const UploadedRun uploaded, upload_recording(path, archive));
  print_out(printable(uploaded.url) + "\n");
  print_note("note", uploaded.was_there
                         ? "the archive had all of it already."
                         : fmt::format("it takes {} there.",
                                       format_size(static_cast<double>(uploaded.size_bytes))));
  return 0;
}

Result<PruningRule> pruning_rule_in(const Arguments& arguments) {
  constexpr double kLargest = 1e18;
  PruningRule rule;
  TRY_ASSIGN(rule.filter, run_filter_in(arguments));
  if (arguments.has("--older-than")) {
    const std::string typed = arguments.get("--older-than");
    const std::optional<double> age_ms = parse_duration_ms(typed);
    if (!(age_ms >= 0))
      return invalid("--older-than takes a duration such as 36h or 30d, not {}.", quote(typed));
    rule.seen_before_ms = unix_ms() - static_cast<std::int64_t>(std::min(*age_ms, kLargest));
  }
  if (arguments.has("--max-size")) {
    const std::string typed = arguments.get("--max-size");
    const std::optional<double> bytes = parse_size_bytes(typed);
    // A number without its unit must not delete everything.
    if (!(bytes >= 0) || parse_double(trim(typed)))
      return invalid("--max-size takes a size with its unit, such as 500GB, not {}.", quote(typed));
    rule.max_bytes = static_cast<std::int64_t>(std::min(*bytes, kLargest));
  }
  if (!rule.seen_before_ms && !rule.max_bytes)
    return invalid("say what to delete, with --older-than or --max-size.");
  return rule;
}

void print_spared(const PruningPlan& plan) {
  for (const std::string& reason : plan.spared | std::views::take(kSparedRunsNamed))
    print_note("note", "not deleted: " + reason);
  if (plan.spared.size() > kSparedRunsNamed) {
    print_note("note", fmt::format("{} more are not deleted, for such reasons.",
                                   plan.spared.size() - kSparedRunsNamed));
  }
}

Result<int> prune_runs(const Arguments& arguments) {
  TRY_ASSIGN(const PruningRule rule, pruning_rule_in(arguments));
  TRY_ASSIGN(const Millis timeout, parse_timeout(arguments.get("--timeout", "10m")));
  if (env("RAYSCOPE_ARCHIVE") && !arguments.has("--archive") && !arguments.has("--local"))
    return invalid("say where to delete: with --archive URL, or --local for the history folder.");
  TRY_ASSIGN(const auto archive, chosen_archive(arguments));
  TRY_ASSIGN(const auto list, archive->list(after(timeout)));
  if (list->not_read > 0)
    return fail(ErrorKind::Timeout, "nothing was deleted. {}", list->why_partial);
  const PruningPlan plan = plan_pruning(*list, rule, unix_ms());
  const bool is_dry_run = arguments.has("--dry-run");
  std::int64_t bytes = 0;
  for (const ListedRun* run : plan.to_delete) {
    if (!is_dry_run) TRY(archive->remove(*run, after(timeout)));
    print_out(printable(run->url) + "\n");
    bytes += run->size_bytes;
  }
  print_spared(plan);
  print_note("note", fmt::format("{} {} of the {} runs, which frees {} and leaves {}.",
                                 is_dry_run ? "without --dry-run, this deletes" : "deleted",
                                 format_count(std::ssize(plan.to_delete)),
                                 format_count(std::ssize(list->runs)),
                                 format_size(static_cast<double>(bytes)),
                                 format_size(static_cast<double>(plan.bytes_left))));
  return 0;
}

struct HistoryAction {
  std::string_view name;
  Result<int> (*run)(const Arguments&);
  // An option that an action would ignore is refused, above all --dry-run.
  std::vector<std::string_view> options;
  bool takes_filters = false;
};

const std::vector<HistoryAction>& history_actions() {
  static const std::vector<std::string_view> kOfLists = {"--local", "--limit", "--format"};
  static const std::vector<HistoryAction> kActions = {
      {"list", print_runs, kOfLists, true},
      {"jobs", print_jobs_of_runs, kOfLists, true},
      {"exceptions", print_exceptions_of_runs, kOfLists, true},
      {"export",
       export_run,
       {"recording", "--history", "file", "--output", "--format", "--local"},
       true},
      {"upload", upload_run, {"recording", "--history"}},
      {"prune", prune_runs, {"--local", "--older-than", "--max-size", "--dry-run"}, true}};
  return kActions;
}

Status check_options_of(const HistoryAction& action, const Arguments& arguments) {
  const auto refuse = [&](std::string_view option) {
    return invalid("`history {}` does not take {}.", action.name,
                   option.starts_with('-') ? std::string(option) : quote(arguments.get(option)));
  };
  for (const HistoryAction& other : history_actions()) {
    for (const std::string_view option : other.options) {
      if (arguments.has(option) && std::ranges::count(action.options, option) == 0)
        return refuse(option);
    }
  }
  return action.takes_filters ? Status() : refuse_filters(arguments, action.name);
}

Result<int> history(const Arguments& arguments) {
  silence_log();
  const std::string name = arguments.get("action", "list");
  std::vector<std::string_view> names;
  for (const HistoryAction& action : history_actions()) {
    names.push_back(action.name);
    if (action.name != name) continue;
    TRY(check_options_of(action, arguments));
    return action.run(arguments);
  }
  return invalid("{} is not an action. {}", quote(name), suggest(name, names));
}

}  // namespace

std::vector<Command> history_commands() {
  constexpr auto kFlag = Option::Kind::Flag;
  std::vector<Option> options = {
      {"action", "list (the default), jobs, exceptions, export, upload or prune."},
      {"recording", "export, upload: a file, a run's name or URL, or `latest`, the default."},
      {"file", "export: the file to write, which must not exist, or the folder for Parquet."},
      {"--archive",
       "s3://BUCKET/PREFIX or a folder. By default RAYSCOPE_ARCHIVE, or else the history folder."},
      {"--local", "The history folder, even if RAYSCOPE_ARCHIVE is set.", kFlag}};
  for (const HistoryAction& action : history_actions())
    options.front().suggestions.emplace_back(action.name);
  for (const RunFilterKey& key : kRunFilterKeys)
    options.push_back({fmt::format("--{}", key.name), std::string(key.help)});
  options.insert(
      options.end(),
      {{"--limit", "The most rows to print. 100 in a table, and otherwise all."},
       {"--older-than", "prune: delete the runs that were last seen this long ago, such as 30d."},
       {"--max-size", "prune: delete the oldest runs until the rest fit in this, such as 500GB."},
       {"--dry-run", "prune: print what it would delete.", kFlag},
       {"--output,-o", "The same as `file`."},
       {"--history", "The same as `recording`."},
       {"--timeout", "Seconds to wait, or a duration such as 5m. 30 by default."},
       {"--format", "table, json, yaml, csv or jsonl. For export: parquet."},
       kNoHeader});
  return {{"history", "List past runs with their jobs and exceptions, or export or prune them.",
           std::move(options), history}};
}

}  // namespace rayscope
