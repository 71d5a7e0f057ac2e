// The tools logs, search_logs and log_files.

#include "base/text.h"
#include "cli/mcp/budget.h"
#include "cli/mcp/tool.h"
#include "model/secrets.h"
#include "model/traceback.h"

namespace rayscope::mcp {
namespace {

constexpr std::string_view kWindowPath = "/api/v1/logs/window";
constexpr std::size_t kLongestLine = 1600;
constexpr std::size_t kFilesOfAKind = 8;

// Returns the values to mask, and warns in the answer if some may be missing.
KnownSecrets::List secrets_for(const ToolCall& call, boost::json::object& answer) {
  auto [values, why_incomplete] = call.connections.secrets(call.run);
  if (auto* warnings = answer["warnings"].if_array();
      warnings != nullptr && !why_incomplete.empty()) {
    warnings->emplace_back("Secrets of runtime environments may be unmasked here: " +
                           why_incomplete);
  }
  return values;
}

// As a terminal would leave it, with only the last update of a progress bar.
std::string shown_line(std::string_view line, bool may_lack_start,
                       std::span<const std::string> secrets) {
  line = line.substr(0, line.find_last_not_of("\r\n") + 1);
  const std::string text = without_colours(line.substr(line.rfind('\r') + 1));
  return cut_in_the_middle(
      mask_secrets(may_lack_start ? mask_cut_start(text, secrets) : text, secrets), kLongestLine);
}

struct Excerpt {
  std::string text;
  std::int64_t bytes_left_out = 0;  // of the window's text, at the end that was not wanted
};

// Takes lines from one end of a window, until there are `count` or they fill the `room`.
Excerpt excerpt_of(std::string window, bool from_start, std::int64_t count, std::size_t room,
                   std::span<const std::string> secrets) {
  mask_log_text(window, secrets);  // a mapping may span lines
  Excerpt excerpt;
  std::string_view rest = window;
  for (std::size_t used = 0; !rest.empty() && count > 0; --count) {
    const std::string_view line =
        from_start ? rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1)
                   : rest.substr(rest.substr(0, rest.size() - 1).rfind('\n') + 1);
    // A window begins inside a line only if that line is very long.
    const bool may_lack_start = line.data() == window.data() && line.size() > kLongestLine;
    const std::string shown = shown_line(line, may_lack_start, secrets) + '\n';
    used += JsonWriter().text(shown).take().size();
    if (used > room && !excerpt.text.empty()) break;
    excerpt.text.insert(from_start ? excerpt.text.size() : 0, shown);
    rest = from_start ? rest.substr(line.size()) : rest.substr(0, rest.size() - line.size());
  }
  excerpt.bytes_left_out = std::ssize(rest);
  return excerpt;
}

// How many bytes of the log the excerpt covers. Each byte that is not UTF-8 has grown to three in
// the window's text, so this may be too few, and a next page then repeats lines but skips none.
std::int64_t bytes_covered(const Json& window, const Excerpt& excerpt) {
  const std::int64_t length = integer_of(member(window, "end")).value_or(0) -
                              integer_of(member(window, "start")).value_or(0);
  const std::int64_t taken = std::ssize(text_of(member(window, "text"))) - excerpt.bytes_left_out;
  return std::min(length, std::max(length - excerpt.bytes_left_out, (taken + 2) / 3));
}

// `edge` is "start" for what follows `position`, and "end" for what comes before it.
std::string cursor_at(const ToolCall& call, const Json& window, const std::string& edge,
                      std::int64_t position) {
  ToolCall next = call;
  for (const char* place : {"line", "near", "start", "end", "part", "check"}) next.take(place);
  const std::int64_t part_start = integer_of(member(window, "part_start")).value_or(0);
  next.query.emplace_back("part", text_of(member(window, "part")));
  next.query.emplace_back(edge, std::to_string(position - part_start));
  for (const std::string side : {"start", "end"}) {
    if (integer_of(member(window, side)) != position || member(window, "gap") == true) continue;
    next.query.emplace_back("check", to_json(member(window, side + "_check")));
    break;
  }
  return call.cursors.keep({call.run, std::string(kWindowPath), std::move(next.query)});
}

// In a recording, a part's name is its file's with # and a number.
std::string_view file_of(const Json& window) {
  const std::string_view part = text_of(member(window, "part"));
  const std::size_t mark = part.rfind('#');
  return mark != std::string_view::npos && parse_int(part.substr(mark + 1)) ? part.substr(0, mark)
                                                                            : part;
}

Result<boost::json::object> read_log(ToolCall& call) {
  const std::int64_t count = parse_int(call.take("lines")).value_or(0);
  if (count < 1) return invalid("lines must be at least 1.");
  if (const std::string cursor = call.take("cursor"); !cursor.empty()) {
    TRY_ASSIGN(NextPage page, call.cursors.recall(cursor));
    if (page.path != kWindowPath) return invalid("{} is not a cursor for a log.", quote(cursor));
    call.run = std::move(page.run);
    call.query = std::move(page.query);
  }
  TRY_ASSIGN(const Json window, call.ask(kWindowPath));
  boost::json::object answer = {{"file", file_of(window)}};
  for (const char* key : {"size", "age_ms", "partial", "warnings", "lost"})
    answer[key] = member(window, key);
  const bool from_start = std::ranges::any_of(std::array{"line", "near", "start"}, [&](auto place) {
    return find_field(call.query, place).has_value();
  });
  const Excerpt excerpt = excerpt_of(std::string(text_of(member(window, "text"))), from_start,
                                     count, call.budget * 2 / 3, *secrets_for(call, answer));
  std::int64_t start = integer_of(member(window, "start")).value_or(0);
  std::int64_t end = integer_of(member(window, "end")).value_or(0);
  const std::int64_t covered = bytes_covered(window, excerpt);
  const bool is_last = member(window, "last") == true && (!from_start || covered == end - start);
  if (from_start) {
    end = start + covered;
  } else {
    start = end - covered;
  }
  answer["bytes"] = fmt::format("{} to {}", start, end);
  if (start > 0) answer["earlier"] = cursor_at(call, window, "end", start);
  if (!is_last) answer["later"] = cursor_at(call, window, "start", end);
  if (member(window, "gap") == true) answer["gap"] = "These bytes were not recorded.";
  if (member(window, "displaced") == true)
    answer["displaced"] = "The place that you asked for is gone, so this is another.";
  // A model that finds stdout empty would otherwise conclude that nothing was logged.
  if (file_of(window).ends_with(".out") && !find_field(call.query, "file") &&
      !find_field(call.query, "err") && !find_field(call.query, "part"))
    answer["note"] = "This is stdout. For tracebacks and `logging`, pass err=true.";
  answer["text"] = excerpt.text;
  return answer;
}

std::string line_of_match(const Json& match, std::span<const std::string> secrets) {
  constexpr std::string_view kCutMark = "…";
  std::string_view text = text_of(member(match, "text"));
  const bool is_cut = text.starts_with(kCutMark);
  if (is_cut) text.remove_prefix(kCutMark.size());
  const Json& number = member(match, "line_number");
  return fmt::format(
      "{}: {}{}", number.is_null() ? "near " + to_json(member(match, "offset")) : to_json(number),
      is_cut ? kCutMark : "", shown_line(text, is_cut, secrets));
}

Result<boost::json::object> search(ToolCall& call) {
  TRY_ASSIGN(boost::json::object answer, call.ask("/api/v1/logs/grep"));
  const KnownSecrets::List secrets = secrets_for(call, answer);
  const boost::json::array& matches = elements(answer["matches"]);
  boost::json::array files;
  for (const Json& match : matches) {
    if (files.empty() || member(files.back(), "file") != member(match, "file") ||
        member(files.back(), "node") != member(match, "node_id")) {
      files.emplace_back(boost::json::object{{"node", member(match, "node_id")},
                                             {"file", member(match, "file")},
                                             {"lines", boost::json::array()}});
    }
    files.back().as_object()["lines"].as_array().emplace_back(line_of_match(match, *secrets));
  }
  const std::size_t found = matches.size();
  answer["matches"] = std::move(files);
  answer["found"] = found;
  answer["capped"] = answer["capped"] == true
                         ? Json("There are more matches. Narrow the search, or raise `limit`.")
                         : Json();
  return answer;
}

// Most of a node's files are its workers', which are easier found by actor, task or job.
void count_many_files(Json& node) {
  auto* kinds = node.is_object() ? node.as_object()["files"].if_object() : nullptr;
  if (kinds == nullptr) return;
  for (auto& kind : *kinds) {
    const boost::json::array& names = elements(kind.value());
    if (names.size() <= kFilesOfAKind) continue;
    kind.value() = fmt::format("{} files, such as {}. A `glob` lists them.", names.size(),
                               text_of(names.front()));
  }
}

Result<boost::json::object> list_files(ToolCall& call) {
  TRY_ASSIGN(boost::json::object answer, call.ask("/api/v1/logs"));
  if (auto* nodes = answer["nodes"].if_array(); nodes != nullptr && !find_field(call.query, "glob"))
    std::ranges::for_each(*nodes, count_many_files);
  return answer;
}

}  // namespace

std::vector<Tool> log_tools() {
  Tool logs = tool_of_route("logs", kWindowPath, "Ask for fewer `lines`.", read_log);
  logs.description =
      "The last lines of one log: that of an actor, task, worker or job, or a file such as "
      "raylet.out or gcs_server.out. Tracebacks and `logging` usually go to stderr.";
  return {
      std::move(logs)
          .without({"start", "end", "at", "part", "check"})
          .with({.name = "lines", .type = "integer", .fallback = 50})
          .with({.name = "cursor", .help = "An answer's `earlier` or `later`."}),
      tool_of_route("search_logs", "/api/v1/logs/grep",
                    "Narrow the search by `pattern`, `job`, `actor`, `node` or `glob`.", search)
          .saying("Pass a match's node, file and line to `logs` to read on from it.")
          .requiring("pattern")
          .with_limit(20),
      tool_of_route("log_files", "/api/v1/logs", "Pass `node`, or a narrower `glob`.", list_files)};
}

}  // namespace rayscope::mcp
