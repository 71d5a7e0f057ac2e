#include <filesystem>

#include "archive/history_folder.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands/command_list.h"
#include "cli/output/formats.h"
#include "cli/output/table.h"
#include "cli/output/terminal.h"
#include "state/recorded_cluster.h"

namespace rayscope {
namespace {

Status describe(const std::string& path, boost::json::object& row) {
  TRY_ASSIGN(const RecordingSummary recording, summarize_recording(path));
  row["session_name"] = recording.identity.session_name;
  row["ray_version"] = recording.identity.ray_version;
  row["state"] = recording.state;
  row["started_ms"] = recording.started_ms;
  row["last_seen_ms"] = recording.last_seen_ms;
  row["tasks"] = recording.tasks;
  row["failed_tasks"] = recording.failed_tasks;
  return {};
}

std::string table_of(const boost::json::array& rows) {
  Table table{.columns = {{"RECORDING", false, false},
                          {"STATE", false, false},
                          {"TASKS", true, false},
                          {"FAILED", true, false},
                          {"LASTED", true, false},
                          {"SIZE", true, false},
                          {"STARTED", false, false},
                          {"LAST_SEEN", false, false},
                          {"RAY"}}};
  for (const Json& row : rows) {
    const auto number = [&](std::string_view key) {
      return integer_of(member(row, key)).value_or(0);
    };
    const std::string name = std::filesystem::path(text_of(member(row, "path"))).stem();
    const std::string size = format_size(static_cast<double>(number("size_bytes")));
    if (!member(row, "error").is_null()) {
      table.rows.push_back({name, "UNREADABLE", "-", "-", "-", size, "-", "-", "-"});
      continue;
    }
    table.rows.push_back(
        {name, std::string(text_of(member(row, "state"))), format_count(number("tasks")),
         format_count(number("failed_tasks")),
         format_duration(static_cast<double>(number("last_seen_ms") - number("started_ms"))), size,
         format_local_time(number("started_ms")), format_local_time(number("last_seen_ms")),
         std::string(text_of(member(row, "ray_version")))});
  }
  return table.render(terminal_width());
}

Result<int> list_recordings(const Arguments& arguments) {
  TRY_ASSIGN(const Format format, parse_format(arguments.get("--format"), Format::Table));
  TRY_ASSIGN(const HistorySettings settings, history_settings());
  boost::json::array rows;
  for (const std::string& path : list_recordings(settings)) {
    boost::json::object row = {{"path", path}, {"size_bytes", recording_size(path)}};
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
  const std::string destination = arguments.get(
      "--output",
      arguments.get("file", std::filesystem::path(path).stem().string() + "-export.rayscope"));
  TRY_ASSIGN(const ExportedRecording exported, export_recording_to(path, destination));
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
            {"--format", "table, json, yaml, csv or jsonl."},
            kNoHeader},
           history}};
}

}  // namespace rayscope
