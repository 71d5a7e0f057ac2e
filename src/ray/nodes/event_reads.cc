#include "ray/nodes/event_reads.h"

#include <algorithm>

#include "base/counters.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "ray/nodes/log_client.h"
#include "ray/proto_json.h"

namespace rayscope {
namespace {

// Every worker leaves an event file, nearly always empty. The log service gives no sizes, so each
// read takes a limited number of files in turn.
constexpr std::size_t kFilesPerRead = 200;
constexpr std::size_t kBytesPerRead = 16U << 20U;

LossCounter unreadable_events("unreadable_event_lines",
                              "Lines in a node's event files that were not events.");

}  // namespace

std::optional<Row> event_row(std::string_view line, const std::string& node_id,
                             const DecodeContext& decoding) {
  const auto event = parse_json(line);
  if (!event || text_of(member(*event, "event_id")).empty()) return std::nullopt;
  const Json& stamp = member(*event, "timestamp");
  const std::int64_t seconds = parse_int(text_of(stamp)).value_or(integer_of(stamp).value_or(0));
  const std::int64_t time_ms = std::clamp<std::int64_t>(seconds, 0, 1LL << 40U) * 1000;
  // Ray escapes line breaks once more than JSON needs.
  const std::string message =
      replace_all(replace_all(text_of(member(*event, "message")), "\\n", "\n"), "\\r", "\n");
  RowBuilder row(Resource::ClusterEvents);
  for (const char* name : {"severity", "source_type", "event_id", "label"})
    row.text(name, text_of(member(*event, name)));
  return row.set("time", format_local_time(time_ms))
      .text("message", decoding.mask(message))
      .set("custom_fields", runtime_env_json(to_json(member(*event, "custom_fields")), decoding))
      .set("node_id", node_id)
      .integer("time_ms", time_ms)
      .take();
}

Result<NodeRead> EventFollower::read(const GcsClient& gcs, const NodeInfo& node,
                                     const DecodeContext& decoding, Deadline deadline) {
  TRY_ASSIGN(const auto agent, LogClient::connect(gcs, node.id, deadline));
  TRY_ASSIGN(std::vector<std::string> names, agent->list("events/event_*.log", deadline));
  std::map<std::string, File> files;  // kept only if the whole read succeeds
  for (const std::string& name : names) files[name] = files_[name];
  std::ranges::sort(names, {}, [&](const std::string& name) {
    return std::pair(name.find("CORE_WORKER") != std::string::npos, files[name].read_in_round);
  });
  names.resize(std::min(names.size(), kFilesPerRead));

  ++round_;
  NodeRead read;
  std::size_t bytes = 0;
  for (const std::string& name : names) {
    if (bytes >= kBytesPerRead) break;
    TRY_ASSIGN(const std::string lines, read_lines(*agent, name, files[name], deadline));
    bytes += lines.size();
    for (const std::string_view line : split(lines, '\n')) {
      if (trim(line).empty()) continue;
      std::optional<Row> row = event_row(line, node.id, decoding);
      row ? read.rows.push_back(*std::move(row)) : unreadable_events.add();
    }
  }
  files_ = std::move(files);
  read.left_out =
      std::ranges::count(files_, 0, [](const auto& file) { return file.second.read_in_round; });
  return read;
}

Result<std::string> EventFollower::read_lines(const LogClient& agent, const std::string& name,
                                              File& file, Deadline deadline) const {
  // Start one byte early. If that byte is no longer a newline, the file has been rotated.
  const std::int64_t start = std::max<std::int64_t>(0, file.offset - 1);
  std::string text;
  const Status status =
      agent.read({.file = name, .start = start}, deadline, [&](std::string_view data) -> Status {
        text += data;
        if (text.size() > kBytesPerRead) return Error{ErrorKind::Overloaded, "enough for one read"};
        return {};
      });
  const bool is_cut = text.size() > kBytesPerRead;
  if (!status && !is_cut && status.error().kind != ErrorKind::NotFound) return status.error();
  if (file.offset > 0 && !text.starts_with('\n')) {
    file = {};
    return read_lines(agent, name, file, deadline);
  }
  text.resize(text.rfind('\n') + 1);
  file = {.offset = start + std::ssize(text), .read_in_round = is_cut ? 0 : round_};
  return text;
}

}  // namespace rayscope
