#include "state/logs/node_logs.h"

#include "base/units.h"
#include "logs/glob.h"
#include "logs/log_search.h"
#include "ray/agent/native_calls.h"
#include "ray/nodes/log_client.h"
#include "state/logs/polling_follower.h"
#include "state/sources/node_poll.h"
#include "store/logs/log_archive.h"

namespace rayscope {
namespace {

constexpr Millis kListTime = 5s;

// Leaves time to read the recording instead if the agent does not answer.
Deadline agent_deadline(Deadline deadline) {
  return sooner(deadline, std::min(time_left(deadline) * 3 / 4,
                                   std::max(kListTime, time_left(deadline) / 6)));
}

std::vector<std::string> matching(std::vector<std::string> names, std::string_view glob) {
  std::erase_if(names, [&](const std::string& name) { return !glob_matches(glob, name); });
  return names;
}

Result<LogMatches> search_with_agent(const LogClient& agent, const LogSearch& search,
                                     Deadline deadline) {
  auto matches = search_on_agent(agent.channel(), search, deadline);
  if (matches || matches.error().kind != ErrorKind::Unsupported) return matches;
  // Ray's own agent cannot search, so we download its files and search them here.
  TRY_ASSIGN(const auto files, expand_globs(search.globs, [&](std::string_view glob) {
               return agent.list(glob, deadline);
             }));
  return search_logs(
      search, files,
      [&](const std::string& file, const ByteSink& sink, const GapSink&) {
        return agent.read({file}, deadline, sink);
      },
      deadline);
}

Status read_from_agent(const LogClient& agent, const LogRange& range, Millis patience,
                       const ByteSink& sink, const std::function<bool()>& cancelled) {
  // Ray's own agent goes on reading a file that has been rotated away, and reads 0 lines as 1,000.
  if (range.follow && (range.lines == 0 || !vitals_from_agent(agent.channel(), after(patience)))) {
    return follow_by_polling(agent, range, patience, sink, cancelled);
  }
  Deadline silent_until = after(patience);
  const auto deliver = [&](std::string_view data) {
    Status taken = sink(data);
    silent_until = after(patience);
    return taken;
  };
  return agent.read(range, after(24h * 365), deliver, [&] {
    return (cancelled && cancelled()) || (!range.follow && Clock::now() > silent_until);
  });
}

// Without a mark, the half lines on either side of a gap would read as one that was never written.
Status read_marking_gaps(LogArchive archive, const LogPart& part, Millis patience,
                         const ByteSink& sink) {
  std::optional<char> last;
  std::int64_t missing = 0;
  const auto deliver = [&](std::string_view bytes) -> Status {
    if (const auto size = static_cast<double>(std::exchange(missing, 0)); size > 0 && last)
      TRY(sink(
          fmt::format("{}:gap:{} not recorded\n", last == '\n' ? "" : "\n", format_size(size))));
    if (!bytes.empty()) last = bytes.back();
    return sink(bytes);
  };
  return archive.read(part.node.id, part.range, patience, deliver,
                      [&](std::int64_t bytes) { missing = bytes; });
}

}  // namespace

Result<std::vector<std::string>> NodeLogs::recorded_names(const NodeInfo& node,
                                                          const std::optional<Error>& reason,
                                                          Deadline deadline, Notes& notes) const {
  TRY_ASSIGN(auto names, LogArchive(store_).names(node.id, std::max(deadline, after(1s))));
  const bool is_live = sources_.is_live();
  const std::string why = reason ? fmt::format("did not answer ({})", reason->message)
                                 : (is_live ? "is dead" : "is gone");
  if (names.empty())
    return fail(ErrorKind::Unavailable, "{} {}, and its logs were not recorded.",
                describe_node(node), why);
  if (is_live) {
    (reason ? notes.unreachable : notes.warnings)
        .push_back(fmt::format(
            "{} {}. Its logs come from the recording, which may lack their last seconds.",
            describe_node(node), why));
  }
  return names;
}

Result<NodeFiles> NodeLogs::list(const NodeInfo& node, std::string_view glob, Deadline deadline,
                                 Notes& notes) const {
  TRY(check_inside_log_folder(glob));
  std::optional<Error> failure;
  if (can_ask(node)) {
    const Deadline soon = agent_deadline(deadline);
    const auto agent = sources_.connect_to_logs(node.id, soon);
    auto names = agent ? (*agent)->list(glob, soon) : agent.error();
    if (names) return NodeFiles{node, *std::move(names)};
    failure = names.error();
  }
  TRY_ASSIGN(auto names, recorded_names(node, failure, deadline, notes));
  return NodeFiles{node, matching(std::move(names), glob), true};
}

Result<LogMatches> NodeLogs::search(const NodeInfo& node, const LogSearch& search,
                                    Deadline deadline, Notes& notes) const {
  std::optional<Error> failure;
  if (can_ask(node)) {
    // A quick call first, so that a frozen agent is not given all the time that a search may take.
    const Deadline soon = agent_deadline(deadline);
    const auto agent = sources_.connect_to_logs(node.id, soon);
    const auto answers = agent ? (*agent)->list("raylet.out", soon) : agent.error();
    auto matches = answers ? search_with_agent(**agent, search, deadline) : answers.error();
    if (matches || matches.error().kind == ErrorKind::InvalidArgument) return matches;
    failure = matches.error();
  }
  TRY_ASSIGN(const auto names, recorded_names(node, failure, deadline, notes));
  TRY_ASSIGN(const auto files, expand_globs(search.globs, [&](std::string_view glob) {
               return matching(names, glob);
             }));
  const auto read_whole = [&](const std::string& file, const ByteSink& sink,
                              const GapSink& on_gap) -> Status {
    TRY(note_gaps({node, {file}, true}, deadline, notes));
    return LogArchive(store_).read(node.id, {file}, time_left(deadline), sink, on_gap);
  };
  return search_logs(search, files, read_whole, deadline);
}

Result<bool> NodeLogs::was_rotated(const LogPart& part, Deadline deadline) const {
  if (!part.recorded) return part.backups > 0;
  TRY_ASSIGN(const auto sizes, LogArchive(store_).sizes(part.node.id, part.range.file,
                                                        std::max(deadline, after(1s))));
  return sizes.size() > 1;
}

Status NodeLogs::include_backups(LogPart& part, Deadline deadline, Notes& notes) const {
  // Ray begins a worker's log with this.
  constexpr std::string_view kFirstLine = ":job_id:";
  if (part.recorded || part.backups == 0 || part.range.lines == 0) return {};
  TRY_ASSIGN(const auto agent, sources_.connect_to_logs(part.node.id, deadline));
  TRY_ASSIGN(BackupStart start, RotatedLog(*agent, part.range.file, time_left(deadline))
                                    .find_start(part.range.lines, part.backups));
  if (start.is_short && !start.first_bytes.starts_with(kFirstLine)) {
    notes.warnings.push_back(
        fmt::format("{} was rotated, and this begins with its oldest backup. Ray may have deleted "
                    "earlier lines. If the cluster is recorded, its recording may have them.",
                    part.range.file));
  }
  if (start.age > 0) part.start_in_backups = std::move(start);
  return {};
}

Status NodeLogs::skip_until(LogPart& part, std::int64_t since_ms, bool will_follow,
                            Deadline deadline, Notes& notes) const {
  part.range.since_ms = since_ms;
  if (part.recorded) return {};
  deadline = std::max(deadline, after(1s));
  LogArchive archive(store_);
  TRY_ASSIGN(const auto names, archive.names(part.node.id, deadline));
  if (names.empty() || !store_.is_recording()) {
    return invalid(
        "only a recording knows when a line was written, and the logs of {} are not being "
        "recorded. Ask for the last lines instead, or start the cluster with `rayscope run`.",
        describe_node(part.node));
  }
  TRY_ASSIGN(const auto files,
             archive.bytes_before(part.node.id, part.range.file, since_ms, deadline));
  const bool begins_in_a_backup =
      std::ranges::any_of(files | std::views::reverse | std::views::drop(1),
                          [](const auto& file) { return file.first < file.second; });
  if (begins_in_a_backup) {
    part.recorded = !will_follow;
    notes.warnings.push_back(
        fmt::format("{} was rotated since then, so this {}.", part.range.file,
                    will_follow ? "begins with its newest file"
                                : "is from the recording, which may lack its last seconds"));
    if (part.recorded) return {};
  }
  part.backups = 0;
  if (!files.empty() && files.back().first > part.range.start.value_or(0))
    part.range.start = files.back().first;
  return {};
}

Status NodeLogs::note_gaps(const LogPart& part, Deadline deadline, Notes& notes) const {
  if (!part.recorded) return {};
  LogArchive archive(store_);
  deadline = std::max(deadline, after(1s));
  TRY_ASSIGN(const auto sizes, archive.sizes(part.node.id, part.range.file, deadline));
  if (std::ranges::count(sizes, kLogServiceReach) > 0) {
    notes.warnings.push_back(fmt::format(
        "The recording of {} lacks its end: Ray's own agent gives only a file's first 2 GiB.",
        part.range.file));
  }
  TRY_ASSIGN(const std::int64_t missing, archive.missing_bytes(part.node.id, part.range, deadline));
  if (missing == 0) return {};
  notes.lost["log_bytes_not_recorded"] += missing;
  notes.warnings.push_back(fmt::format(
      "The recording of {} has a gap of {}: that was written faster than it could be recorded, or "
      "deleted by retention.",
      part.range.file, format_size(static_cast<double>(missing))));
  return {};
}

Status NodeLogs::read(const LogPart& part, Millis patience, const ByteSink& sink,
                      const std::function<bool()>& cancelled) const {
  const LogRange& range = part.range;
  if ((range.end && range.end <= range.start) || (range.lines == 0 && !range.follow)) return {};
  if (part.recorded) return read_marking_gaps(LogArchive(store_), part, patience, sink);

  TRY_ASSIGN(const auto agent, sources_.connect_to_logs(part.node.id, after(patience)));
  const auto read_file = [&](const LogRange& file, const ByteSink& take) {
    return read_from_agent(*agent, file, patience, take, cancelled);
  };
  if (!part.start_in_backups) return read_file(range, sink);
  return RotatedLog(*agent, range.file, patience)
      .read(*part.start_in_backups, range.follow, read_file, sink);
}

Result<NodeLogs::SizeProbe> NodeLogs::probe_size(const LogPart& part, Millis patience) const {
  TRY_ASSIGN(const std::shared_ptr<const LogClient> agent,
             sources_.connect_to_logs(part.node.id, after(patience)));
  return SizeProbe(
      [agent, file = part.range.file, patience] { return agent->size_of(file, patience); });
}

Result<std::vector<std::string>> NodeLogs::recorded_nodes(Deadline deadline) const {
  return LogArchive(store_).node_ids(std::max(deadline, after(1s)));
}

}  // namespace rayscope
