#include "analysis/process_groups.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/client/connection.h"
#include "cli/commands/command_list.h"
#include "cli/output/row_printer.h"
#include "cli/output/terminal.h"
#include "cli/watch.h"

namespace rayscope {
namespace {

// The time, the header and the notes.
constexpr std::size_t kLinesBesideRows = 7;

std::string top_table(const boost::json::array& groups) {
  const ResourceSpec& spec = spec_of(Resource::Processes);
  const Column count{"processes", ColumnType::Int};
  std::vector<const Column*> columns = columns_named(spec, {"name", "pid"});
  columns.push_back(&count);
  for (const std::string_view name : kSummedFigures) columns.push_back(&spec.column(name));
  for (const std::string_view name : {"actor_id", "job_id", "node_id"})
    columns.push_back(&spec.column(name));
  std::erase_if(columns, [&](const Column* column) {
    return std::ranges::all_of(
        groups, [&](const Json& group) { return member(group, column->name).is_null(); });
  });
  return table_of_rows(columns, groups);
}

Result<int> top(const Arguments& typed) {
  TRY_ASSIGN(const Format format, parse_format(typed.get("--format"), Format::Table));
  Arguments arguments = typed;
  const bool is_live = format == Format::Table && stdout_is_terminal() && !typed.has("--once");
  if (is_live) arguments.add("--watch", "true");
  Fields query = {{"by", arguments.get("--by", "actor")}, {"sort", arguments.get("--sort", "cpu")}};
  for (const std::string& filter : arguments.all("--filter")) query.emplace_back("filter", filter);
  for (const std::string name : {"job", "node"}) {
    if (arguments.has("--" + name))
      query.emplace_back("filter", fmt::format("{}={}", name, arguments.get("--" + name)));
  }
  return show_or_watch(arguments, [&](const ApiClient& client) -> Result<int> {
    const std::size_t fitting =
        is_live ? std::max(terminal_height(), 2 * kLinesBesideRows) - kLinesBesideRows
                : kDefaultPageRows;
    Fields limited = query;
    limited.emplace_back("limit", arguments.get("--limit", std::to_string(fitting)));
    TRY_ASSIGN(const Json answer, client.get("/api/v1/top", limited));
    const auto& groups = elements(member(answer, "groups"));
    std::vector<std::string> keys = {"name", "processes", "pid", "actor_id", "job_id", "node_id"};
    keys.insert(keys.end(), kSummedFigures.begin(), kSummedFigures.end());
    print_out(format != Format::Table ? objects_in(format, groups, keys)
                                      : (groups.empty() ? "" : top_table(groups)));
    const std::int64_t matched = integer_of(member(answer, "matched")).value_or(0);
    if (matched == 0 && format == Format::Table) print_note("note", "no processes match.");
    if (matched > std::ssize(groups))
      print_note("note", fmt::format("showing {} of {}. --limit shows more.", groups.size(),
                                     format_count(matched)));
    print_notes(answer);
    return 0;
  });
}

}  // namespace

std::vector<Command> top_commands() {
  return {{"top", "Show what uses the CPUs, memory and GPUs. At a terminal, it keeps refreshing.",
           with_watch_options(
               {{"--by",
                 "actor, class, job, node or process. By default each actor, worker and daemon, "
                 "with its children."},
                {"--sort", "The figure to sort by, such as memory or gpu. cpu by default."},
                {"--job", "Only this job's processes."},
                {"--node", "Only this node's processes."},
                {"--filter,-f", "A filter on processes, as for `list`.", Option::Kind::Repeated},
                {"--limit", "The most rows to show."},
                {"--once", "Show it once, even at a terminal.", Option::Kind::Flag},
                {"--format", "table, json, yaml, csv or jsonl."}}),
           top}};
}

}  // namespace rayscope
