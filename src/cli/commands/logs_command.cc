#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "cli/client/connection.h"
#include "cli/commands/command_list.h"
#include "cli/output/formats.h"
#include "cli/output/terminal.h"
#include "model/library.h"
#include "model/short_id.h"

namespace rayscope {
namespace {

constexpr std::int64_t kDefaultTail = 1000;
constexpr std::array<std::string_view, 17> kKinds = {
    "actor",      "task",    "worker",    "job",     "raylet",   "gcs",
    "raw",        "cluster", "grep",      "dataset", "operator", "application",
    "deployment", "replica", "train-run", "rank",    "trial"};

void pass_on(const Arguments& arguments, Fields& query, const char* option, const char* name) {
  if (arguments.has(option)) query.emplace_back(name, arguments.get(option));
}

Fields node_query(const Arguments& arguments) {
  Fields query;
  pass_on(arguments, query, arguments.has("--node-id") ? "--node-id" : "--node-ip", "node");
  return query;
}

Result<int> print_log(const ApiClient& client, const Arguments& arguments, Fields query) {
  const bool counts = !arguments.has("--tail") && !arguments.has("--since");
  query.emplace_back("tail", arguments.get("--tail", std::to_string(counts ? kDefaultTail : -1)));
  if (arguments.has("--since"))
    query.emplace_back("since", with_local_zone(arguments.get("--since")));
  pass_on(arguments, query, "--err", "err");
  pass_on(arguments, query, "--follow", "follow");
  pass_on(arguments, query, "--attempt", "attempt");
  std::int64_t lines = 0;
  TRY(client.stream(
      "/api/v1/logs/read", query,
      [&](std::string_view bytes) {
        if (counts) lines += std::ranges::count(bytes, '\n');
        return print_bytes(bytes);
      },
      arguments.has("--follow")));
  if (lines >= kDefaultTail - 1)
    print_note("note", "these are the last 1,000 lines. --tail -1 shows all.");
  return 0;
}

void print_listing(const Json& answer, Format format) {
  if (format == Format::Yaml) return print_out(to_yaml(member(answer, "nodes")));
  if (format == Format::Json) return print_out(pretty_json(member(answer, "nodes")) + "\n");
  std::string text = format == Format::Csv ? csv_line({"node_id", "kind", "file"}) : "";
  for (const Json& node : elements(member(answer, "nodes"))) {
    const Json& id = member(node, "node_id");
    if (members(member(node, "files")).empty()) continue;
    if (format == Format::Table) {
      text += printable(fmt::format("node {} ({}){}", short_id(Resource::Nodes, text_of(id)),
                                    text_of(member(node, "node_ip")),
                                    member(node, "recorded") == true ? ", recorded" : "")) +
              "\n";
    }
    for (const auto& kind : members(member(node, "files"))) {
      if (format == Format::Table) text += fmt::format("  {}\n", printable(kind.key()));
      for (const Json& file : elements(kind.value())) {
        if (format == Format::Table) text += fmt::format("    {}\n", printable(text_of(file)));
        if (format == Format::Csv) text += csv_line({id, kind.key(), file});
        if (format == Format::Jsonl)
          text += json_line({{"node_id", id}, {"kind", kind.key()}, {"file", file}}) + "\n";
      }
    }
  }
  print_out(text);
}

// Prints the log of the actor, job, task or library's thing that has this name or id.
Result<int> print_named_log(const ApiClient& client, const Arguments& arguments,
                            const std::string& name) {
  for (const char* kind : {"actor", "job", "task"}) {
    const Result<Json> found =
        client.get(fmt::format("/api/v1/{}s/-", kind), {{"name_or_id", name}, {"columns", "live"}});
    if (found) return print_log(client, arguments, {{kind, name}});
    if (found.error().kind != ErrorKind::NotFound) return found.error();
  }
  return print_log(client, arguments, {{"name", name}});
}

// As in Ray, a glob that matches one file prints it, and one that matches several lists them.
Result<int> list_or_print(const ApiClient& client, const Arguments& arguments,
                          const std::string& glob, Format format) {
  Fields query = node_query(arguments);
  query.emplace_back("glob", glob);
  TRY_ASSIGN(const Json answer, client.get("/api/v1/logs", query));
  std::map<std::string, std::vector<std::string>> nodes_with;
  for (const Json& node : elements(member(answer, "nodes"))) {
    for (const auto& kind : members(member(node, "files"))) {
      for (const Json& file : elements(kind.value()))
        nodes_with[std::string(text_of(file))].emplace_back(text_of(member(node, "node_id")));
    }
  }
  if (!glob.empty() && nodes_with.size() == 1) {
    const auto& [file, nodes] = *nodes_with.begin();
    if (nodes.size() > 1)
      print_note("note",
                 fmt::format("{} nodes have this file. This is node {}'s; --node-id names another.",
                             nodes.size(), short_id(Resource::Nodes, nodes[0])));
    return print_log(client, arguments, {{"node", nodes[0]}, {"file", file}});
  }
  if (nodes_with.empty() && arguments.get("kind") == glob && !glob.empty() &&
      glob.find_first_of("*?[") == std::string::npos) {
    Result<int> printed = print_named_log(client, arguments, glob);
    if (printed || printed.error().kind != ErrorKind::NotFound) return printed;
  }
  print_notes(answer);
  if (!glob.empty() && nodes_with.empty())
    return fail(
        ErrorKind::NotFound,
        "no log matches {}. `rayscope logs` lists them, and `rayscope logs --help` the kinds.",
        quote(glob));
  print_listing(answer, format);
  return 0;
}

Result<int> grep(const ApiClient& client, const Arguments& arguments, const std::string& pattern,
                 Format format) {
  if (arguments.has("--since")) return invalid("--since is for reading one log, not for a search.");
  Fields query = node_query(arguments);
  query.emplace_back("pattern", pattern);
  for (const char* name : {"job", "actor", "glob", "limit"})
    pass_on(arguments, query, fmt::format("--{}", name).c_str(), name);
  pass_on(arguments, query, "--ignore-case", "ignore_case");
  pass_on(arguments, query, "--fixed-strings", "literal");
  TRY_ASSIGN(const Json answer, client.get("/api/v1/logs/grep", query));
  const Json& matches = member(answer, "matches");
  if (format != Format::Table)
    print_out(objects_in(format, elements(matches), {"node_id", "file", "line_number", "text"}));
  for (const Json& match : format == Format::Table ? elements(matches) : boost::json::array()) {
    const Json& line = member(match, "line_number");
    print_out(printable(fmt::format(
                  "{} {}:{}: {}", short_id(Resource::Nodes, text_of(member(match, "node_id"))),
                  text_of(member(match, "file")), line.is_null() ? "?" : to_json(line),
                  text_of(member(match, "text")))) +
              "\n");
  }
  print_notes(answer);
  if (member(answer, "capped") == true) print_note("note", "--limit takes up to 10,000.");
  return elements(matches).empty() ? 1 : 0;
}

Result<int> logs(const Arguments& arguments) {
  TRY_ASSIGN(const Format format, parse_format(arguments.get("--format"), Format::Table));
  std::string kind = to_lower(arguments.get("kind"));
  std::string name = arguments.get("name", arguments.get("--id"));
  const auto resource = resolve_resource(kind);
  const bool is_of_library = !name.empty() && resource && library_of((*resource)->resource);
  if (!is_of_library && std::ranges::count(kKinds, kind) == 0) {
    if (!name.empty())
      return invalid("{} is not a kind of log. {}", quote(kind), suggest(kind, kKinds));
    name = arguments.get("kind");
    kind = "cluster";
  }
  const bool by_pid = kind == "worker" || kind == "actor";
  if (name.empty() && !(by_pid && arguments.has("--pid")) && kind != "cluster" &&
      kind != "raylet" && kind != "gcs") {
    return invalid(
        "say which: `rayscope logs {} {}`.", kind,
        kind == "grep" ? "REGEX" : (kind == "raw" ? "FILE" : (by_pid ? "ID, or --pid PID" : "ID")));
  }
  TRY_ASSIGN(const ApiClient client, connect(arguments));
  if (is_of_library) return print_log(client, arguments, {{"kind", kind}, {"name", name}});
  if (kind == "grep") return grep(client, arguments, name, format);
  if (kind == "cluster" || kind == "raw") return list_or_print(client, arguments, name, format);

  Fields query = node_query(arguments);
  if (kind == "raylet" || kind == "gcs") {
    if (!name.empty()) query = {{"node", name}};
    query.emplace_back("file", fmt::format("{}.{}", kind == "gcs" ? "gcs_server" : "raylet",
                                           arguments.has("--err") ? "err" : "out"));
  } else {
    query.emplace_back(name.empty() ? "pid" : kind, name.empty() ? arguments.get("--pid") : name);
  }
  return print_log(client, arguments, query);
}

}  // namespace

std::vector<Command> logs_commands() {
  using Kind = Option::Kind;
  return {
      {"logs",
       "List, read, follow or search logs.\n\n"
       "  rayscope logs                  list the files of every node\n"
       "  rayscope logs NAME             a file, actor, job, task, deployment or the like\n"
       "  rayscope logs actor ID         with its earlier lives\n"
       "  rayscope logs task ID\n"
       "  rayscope logs worker --pid P\n"
       "  rayscope logs job ID\n"
       "  rayscope logs deployment NAME  or replica, dataset, train-run, rank, trial\n"
       "  rayscope logs raylet NODE\n"
       "  rayscope logs gcs\n"
       "  rayscope logs raw FILE         a name or a glob\n"
       "  rayscope logs grep REGEX       exits 1 if nothing matches\n",
       with_connection_options(
           {{"kind", join(kKinds, ", ") + ".", Kind::Single, false, {kKinds.begin(), kKinds.end()}},
            {"name", "The id, node, file or regular expression."},
            {"--id", "The same, as Ray spells it."},
            {"--pid", "A worker's process id."},
            {"--attempt,--attempt-number,-a", "A task's attempt. The latest by default."},
            {"--tail", "Only the last N lines; -1 for all. 1000 by default."},
            {"--since",
             "Only what was written in the last 10m, say, or from a time such as 03:12."},
            {"--follow,-f", "Go on until the job, actor, task or worker ends.", Kind::Flag},
            {"--err", "Show stderr instead of stdout.", Kind::Flag},
            {"--node-id", "A node's id, a prefix of that, or its name."},
            {"--node-ip", "A node's address."},
            {"--job", "grep: only this job's files."},
            {"--actor", "grep: only this actor's files."},
            {"--glob", "grep: only the files that match."},
            {"--ignore-case,-i", "grep: match in any letter case.", Kind::Flag},
            {"--fixed-strings,-F", "grep: take the pattern as plain text.", Kind::Flag},
            {"--limit", "grep: the most matches. 1000 by default, at most 10000."},
            {"--format", "For lists and matches: table, json, yaml, csv or jsonl."}}),
       logs}};
}

}  // namespace rayscope
