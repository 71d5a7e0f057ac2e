#include <filesystem>

#include "base/text.h"
#include "base/units.h"
#include "cli/commands/command_list.h"
#include "cli/output/formats.h"
#include "cli/output/table.h"
#include "cli/output/terminal.h"
#include "server/recording/history_folder.h"
#include "state/cluster_ending.h"
#include "state/recorded_cluster.h"
#include "state/tasks/task_tally.h"
#include "store/file/store_file.h"

namespace rayscope {
namespace {

Status describe(const std::string& path, boost::json::object& row) {
  TRY_ASSIGN(const auto state, open_recording(path));
  TRY_ASSIGN(Facts facts, state->store().facts());
  TRY_ASSIGN(const ClusterEnding ending, stored_ending(state->store()));
  std::int64_t tasks = 0;
  std::int64_t failed = 0;
  TRY(state->store().read(after(10s), [&](Reader& reader) {
    for (const auto& [job_id, tally] : tally_tasks(reader)) {
      tasks += tally.all();
      failed += tally.failed;
    }
  }));
  row["session_name"] = state->identity().session_name;
  row["ray_version"] = state->identity().ray_version;
  row["state"] = state->store().has_ended() ? "ENDED" : "RECORDING";
  if (was_killed(ending)) row["state"] = "KILLED";
  if (state->store().is_paused()) row["state"] = "PAUSED";
  if (!text_in(facts["copy_of"]).empty()) row["state"] = "COPY";
  for (const char* name : {"started_ms", "last_seen_ms"})
    row[name] = integer_in(facts[name]).value_or(0);
  row["tasks"] = tasks;
  row["failed_tasks"] = failed;
  return {};
}

std::string table_of(const boost::json::array& rows) {
  Table table{.columns = {{"RECORDING", false, false},
                          {"STATE", false, false},
                          {"TASKS", true, false},
                          {"FAILED", true, false},
                          {"LASTED", true, false},
                          {"SIZE", true, false},
                          {"LAST_SEEN", false, false},
                          {"RAY"}}};
  for (const Json& row : rows) {
    const auto number = [&](std::string_view key) {
      return integer_of(member(row, key)).value_or(0);
    };
    const std::string name = std::filesystem::path(text_of(member(row, "path"))).stem();
    const std::string size = format_size(static_cast<double>(number("size_bytes")));
    if (!member(row, "error").is_null()) {
      table.rows.push_back({name, "UNREADABLE", "-", "-", "-", size, "-", "-"});
      continue;
    }
    table.rows.push_back(
        {name, std::string(text_of(member(row, "state"))), format_count(number("tasks")),
         format_count(number("failed_tasks")),
         format_duration(static_cast<double>(number("last_seen_ms") - number("started_ms"))), size,
         format_local_time(number("last_seen_ms")),
         std::string(text_of(member(row, "ray_version")))});
  }
  return table.render(terminal_width());
}

Result<int> list_recordings(const Arguments& arguments) {
  TRY_ASSIGN(const Format format, parse_format(arguments.get("--format"), Format::Table));
  TRY_ASSIGN(const HistorySettings settings, history_settings());
  boost::json::array rows;
  for (const std::string& path : list_recordings(settings)) {
    boost::json::object row = {{"path", path}, {"size_bytes", store_file_size(path)}};
    if (const Status described = describe(path, row); !described) {
      row["state"] = "UNREADABLE";
      row["error"] = described.error().message;
      print_note("warning", described.error().message);
    }
    rows.push_back(std::move(row));
  }
  if (format != Format::Table) {
    print_out(objects_in(format, rows,
                         {"path", "session_name", "state", "tasks", "failed_tasks", "started_ms",
                          "last_seen_ms", "size_bytes", "ray_version"}));
    return 0;
  }
  if (!rows.empty()) print_out(table_of(rows));
  print_note("note",
             rows.empty()
                 ? fmt::format("there is no recording in {}.", settings.folder)
                 : fmt::format("they are in {}. Read one with --history NAME, or --history latest.",
                               settings.folder));
  return 0;
}

Result<int> export_recording(const Arguments& arguments) {
  TRY_ASSIGN(const std::string path,
             find_recording(arguments.get("recording", arguments.get("--history", "latest"))));
  TRY_ASSIGN(const auto state, open_recording(path));
  const std::string destination = arguments.get(
      "--output",
      arguments.get("file", std::filesystem::path(path).stem().string() + "-export.rayscope"));
  TRY(export_store(state->store(), destination));
  print_out(printable(destination) + "\n");
  TRY_ASSIGN(const Facts facts, state->store().facts());
  print_note(
      "note",
      fmt::format("it has {}. {}", format_size(static_cast<double>(store_file_size(destination))),
                  facts.contains("logs_are_masked")
                      ? "In its logs, Ray's token, passwords in URLs and the secrets of "
                        "env_vars are masked. All else that programs printed is there."
                      : "An older rayscope recorded it, which masked nothing in logs, and no "
                        "password in a URL."));
  return 0;
}

Result<int> history(const Arguments& arguments) {
  const std::string action = arguments.get("action", "list");
  if (action == "list") return list_recordings(arguments);
  if (action == "export") return export_recording(arguments);
  return invalid("{} is not an action. Choose list or export.", quote(action));
}

}  // namespace

std::vector<Command> history_commands() {
  return {{"history",
           "List the recordings, or export one as a single file.",
           {{"action",
             "list, the default, or export.",
             Option::Kind::Single,
             false,
             {"list", "export"}},
            {"recording", "export: a file, a session's name, or `latest`, the default."},
            {"file", "export: the file to write. It must not exist."},
            {"--output,-o", "The same as `file`."},
            {"--history", "The same as `recording`."},
            {"--format", "table, json, yaml, csv or jsonl."}},
           history}};
}

}  // namespace rayscope
