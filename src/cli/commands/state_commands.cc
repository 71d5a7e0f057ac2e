// The commands list, get and summary.

#include <limits>

#include "base/text.h"
#include "base/units.h"
#include "cli/client/connection.h"
#include "cli/commands/command_list.h"
#include "cli/output/row_printer.h"
#include "cli/output/summary_printer.h"
#include "cli/output/terminal.h"
#include "cli/watch.h"
#include "model/query.h"

namespace rayscope {
namespace {

using Kind = Option::Kind;
using Columns = std::vector<const Column*>;

std::string path_of(const ResourceSpec& spec) {
  return fmt::format("/api/v1/{}", spec.name);
}

// The server checks filters too. Checking them here reports a mistake even if no cluster answers.
Result<Fields> filters_of(const ResourceSpec& spec, const Arguments& arguments) {
  std::vector<std::string> expressions = arguments.all("--filter");
  if (arguments.has("--state"))
    expressions.push_back("state=" + join(arguments.all("--state"), ","));
  if (arguments.has("--job")) {
    const auto column = std::ranges::find(spec.columns, Resource::Jobs, &Column::refers_to);
    if (column == spec.columns.end())
      return invalid("{} do not belong to a job.", replace_all(spec.name, "_", " "));
    if (arguments.get("--job").empty()) return invalid("the job's id is empty.");
    expressions.push_back(fmt::format("{}={}", column->name, join(arguments.all("--job"), ",")));
  }
  Fields query;
  for (const std::string& expression : expressions) {
    TRY_ASSIGN(const std::string checked, with_local_times(spec, expression));
    query.emplace_back("filter", checked);
  }
  return query;
}

Result<Columns> columns_of(const ResourceSpec& spec, const Arguments& arguments, Format format,
                           bool detail) {
  if (arguments.has("--columns")) return parse_columns(spec, join(arguments.all("--columns"), ","));
  if (format == Format::Table && !arguments.has("--detail"))
    return columns_named(spec, spec.table_columns);
  return columns_without(spec, detail ? 0 : column_flags::kDetail);
}

std::string names_of(const Columns& columns) {
  std::vector<std::string_view> names;
  for (const Column* column : columns) names.push_back(column->name);
  return join(names, ",");
}

Result<std::int64_t> limit_of(const Arguments& arguments) {
  if (!arguments.has("--limit"))
    return arguments.has("--all") ? std::numeric_limits<std::int64_t>::max() : kDefaultPageRows;
  const auto limit = parse_int(arguments.get("--limit"));
  if (limit && *limit > 0) return *limit;
  return invalid("--limit takes a whole number above 0, not {}. --all gives every row.",
                 quote(arguments.get("--limit")));
}

Result<int> print_pages(const ApiClient& client, const ResourceSpec& spec, Fields query,
                        std::int64_t limit, RowPrinter printer, Format format) {
  std::int64_t matched = 0;
  for (bool first = true; printer.count() < limit; first = false) {
    query.emplace_back("limit", std::to_string(std::min(kMaxPageRows, limit - printer.count())));
    TRY_ASSIGN(const Json page, client.get(path_of(spec), query));
    printer.add(elements(member(page, "rows")));
    if (first) matched = integer_of(member(page, "matched")).value_or(0);
    const std::string_view cursor = text_of(member(page, "next_cursor"));
    query = {{"cursor", std::string(cursor)}};
    if (cursor.empty() || printer.count() >= limit) {
      printer.finish();
      print_notes(page);
      break;
    }
  }
  const std::string plural = replace_all(spec.name, "_", " ");
  if (matched == 0 && format == Format::Table)
    print_note("note", fmt::format("no {} match.", plural));
  if (printer.count() < std::min(matched, limit) && limit <= kMaxPageRows)
    limit = printer.count();  // the page was full
  if (matched > limit) {
    print_note("note", fmt::format("showing {} of {} {}. --all shows them all.",
                                   format_count(limit), format_count(matched), plural));
  }
  return 0;
}

Result<int> list(const Arguments& arguments) {
  TRY_ASSIGN(const ResourceSpec* spec, resolve_resource(arguments.get("resource")));
  const bool detail = arguments.has("--detail");
  TRY_ASSIGN(const Format format,
             parse_format(arguments.get("--format"), detail ? Format::Yaml : Format::Table));
  TRY_ASSIGN(Fields query, filters_of(*spec, arguments));
  TRY_ASSIGN(Columns columns, columns_of(*spec, arguments, format, detail));
  TRY_ASSIGN(const std::int64_t limit, limit_of(arguments));
  std::string sort = join(arguments.all("--sort"), ",");
  TRY_ASSIGN(const std::vector<SortKey> sort_keys, parse_sort(*spec, sort));
  // Whoever sorts by memory wants to see it, and a narrow terminal drops the last columns.
  for (const SortKey& key : sort_keys) {
    if (!arguments.has("--columns") && key.column->has(column_flags::kOfProcess) &&
        std::ranges::count(columns, key.column) == 0)
      columns.insert(format == Format::Table ? columns.begin() + 3 : columns.end(), key.column);
  }
  const bool one_page = limit <= kMaxPageRows;
  if (sort.empty() && spec->find("live") != nullptr && (one_page || format == Format::Table))
    sort = "-live";
  if (sort.empty() && spec->resource == Resource::Objects && one_page) sort = "-object_size";
  query.insert(
      query.end(),
      {{"columns", names_of(columns)}, {"sort", sort}, {"paging", one_page ? "false" : "true"}});
  return show_or_watch(arguments, [&](const ApiClient& client) {
    return print_pages(client, *spec, query, limit, RowPrinter(format, columns, detail), format);
  });
}

Result<int> get(const Arguments& arguments) {
  TRY_ASSIGN(const ResourceSpec* spec, resolve_resource(arguments.get("resource")));
  if (spec->id_column.empty())
    return invalid("{} have no ids. List them with a filter instead.", spec->name);
  TRY_ASSIGN(const Format format, parse_format(arguments.get("--format"), Format::Yaml));
  TRY_ASSIGN(const Columns columns, columns_of(*spec, arguments, format, true));
  const Fields query = {{"name_or_id", arguments.get("id")}, {"columns", names_of(columns)}};
  return show_or_watch(arguments, [&](const ApiClient& client) -> Result<int> {
    TRY_ASSIGN(const Json answer, client.get(path_of(*spec) + "/-", query));
    const auto& rows = elements(member(answer, "rows"));
    const bool is_single = spec->resource != Resource::Tasks &&
                           spec->resource != Resource::Objects && rows.size() == 1;
    if (is_single && (format == Format::Json || format == Format::Yaml)) {
      print_out(format == Format::Json ? pretty_json(rows[0]) + "\n" : to_yaml(rows[0]));
    } else {
      RowPrinter printer(format, columns, true);
      printer.add(rows);
      printer.finish();
    }
    print_notes(answer);
    return 0;
  });
}

Result<int> summary(const Arguments& arguments) {
  TRY_ASSIGN(const ResourceSpec* spec, resolve_resource(arguments.get("resource")));
  TRY_ASSIGN(const Format format, parse_format(arguments.get("--format"), Format::Table));
  TRY_ASSIGN(Fields query, filters_of(*spec, arguments));
  const std::string by = arguments.get("--by", spec->summary_column);
  if (spec->resource != Resource::Tasks || !equals_ignoring_case(by, "lineage"))
    TRY(spec->resolve(by));
  query.emplace_back("by", by);
  return show_or_watch(arguments, [&](const ApiClient& client) -> Result<int> {
    TRY_ASSIGN(const Json answer, client.get(path_of(*spec) + "/summary", query));
    print_summary(*spec, member(answer, "summary"), format);
    print_notes(answer);
    return 0;
  });
}

}  // namespace

std::vector<Command> state_commands() {
  std::vector<std::string> names;
  for (const ResourceSpec& spec : served_resources())
    names.push_back(replace_all(spec.name, "_", "-"));
  const Option resource{"resource", join(names, ", ") + ".", Kind::Single, true, names};
  const Option filter{
      "--filter,-f",
      "COLUMN, one of = != < <= > >= ~ !~, and a value or a list: 'duration>30s'. All must hold.",
      Kind::Repeated};
  const Option state{"--state", "Only rows in this state, or in one of a list.", Kind::Repeated};
  const Option job{"--job", "Only this job's rows. Give its id or its submission id.",
                   Kind::Repeated};
  const Option format{"--format", "table, json, yaml, csv or jsonl."};
  const Option columns{"--columns", "The columns to show, with commas between.", Kind::Repeated};
  const Option detail{"--detail", "Show every column, and whole ids.", Kind::Flag};
  return {
      {"list", "List actors, tasks, objects, nodes or another resource.",
       with_watch_options({resource,
                           filter,
                           state,
                           job,
                           format,
                           kNoHeader,
                           columns,
                           detail,
                           {"--sort",
                            "Columns to sort by; COLUMN:desc descends. Live and recent rows come "
                            "first by default.",
                            Kind::Repeated},
                           {"--limit", "The most rows to show. 100 by default."},
                           {"--all", "Show every row.", Kind::Flag}}),
       list},
      {"get", "Show one thing as it is now, or each attempt of a task.",
       with_watch_options({resource,
                           {"id", "Its id, a unique prefix of that, or its NAME or NAMESPACE/NAME.",
                            Kind::Single, true},
                           format,
                           columns,
                           detail}),
       get},
      {"summary",
       "Count tasks, actors, objects or another resource by group and state.\nFor tasks, it also "
       "says how long those that have ended ran and waited.",
       with_watch_options({resource,
                           filter,
                           state,
                           job,
                           format,
                           kNoHeader,
                           {"--by",
                            "The column to group by, such as namespace, job or node. For tasks, "
                            "`lineage` gives a tree."}}),
       summary},
  };
}

}  // namespace rayscope
