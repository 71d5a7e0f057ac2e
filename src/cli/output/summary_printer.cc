#include "cli/output/summary_printer.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "cli/output/row_printer.h"
#include "cli/output/terminal.h"

namespace rayscope {
namespace {

struct Line {
  std::string key;
  const Json* group;
  std::size_t depth = 0;
  std::string branches;
};

void add_tree(std::vector<Line>& lines, const Json& nodes, std::size_t depth,
              const std::string& trunk) {
  for (const Json& node : elements(nodes)) {
    const bool is_last = &node == &elements(nodes).back();
    lines.push_back({std::string(text_of(member(node, "name"))), &node, depth,
                     depth == 0 ? "" : trunk + (is_last ? "└ " : "├ ")});
    add_tree(lines, member(node, "children"), depth + 1,
             depth == 0 ? "" : trunk + (is_last ? "  " : "│ "));
  }
}

// Returns the states that occur in the summary, in life-cycle order.
std::vector<std::string> states_in(const ResourceSpec& spec, const Json& summary) {
  std::vector<std::string> states;
  for (const auto& entry : members(member(summary, "state_counts")))
    states.emplace_back(entry.key());
  const auto& order = spec.column(spec.state_column).values;
  std::ranges::stable_sort(
      states, {}, [&](const std::string& state) { return std::ranges::find(order, state); });
  return states;
}

std::int64_t count_in(const Json& group, std::string_view key) {
  return integer_of(member(group, key)).value_or(0);
}

std::int64_t size_of(const Json& group) {
  return count_in(group, "count") + count_in(group, "instances");
}

std::string counted(const Json& tally) {
  std::vector<std::string> parts;
  for (const auto& entry : members(tally)) {
    parts.push_back(fmt::format("{} {}", format_count(integer_of(entry.value()).value_or(0)),
                                std::string_view(entry.key())));
  }
  return join(parts, ", ");
}

std::string states_cell(const Json& group, const std::vector<std::string>& states) {
  boost::json::object in_order;
  for (const std::string& state : states) {
    if (const auto count = count_in(member(group, "state_counts"), state); count > 0)
      in_order[state] = count;
  }
  return counted(in_order);
}

std::string key_cell(const Column* by, const Line& line) {
  const bool is_id = by != nullptr && by->refers_to;
  return line.branches + (is_id || line.key.empty() ? table_cell(*by, Json(line.key)) : line.key);
}

Table object_table(const Column& by, std::vector<Line> lines) {
  std::ranges::stable_sort(lines, std::greater(), [](const Line& line) {
    return count_in(*line.group, "total_size_bytes");
  });
  Table table{.columns = {{to_upper(by.name)},
                          {"COUNT", true, false},
                          {"SIZE", true, false},
                          {"WORKERS", true, false},
                          {"NODES", true, false},
                          {"REFERENCES"}}};
  for (const Line& line : lines) {
    const Json& group = *line.group;
    table.rows.push_back({key_cell(&by, line), format_count(size_of(group)),
                          format_size(static_cast<double>(count_in(group, "total_size_bytes"))),
                          format_count(count_in(group, "total_num_workers")),
                          format_count(count_in(group, "total_num_nodes")),
                          counted(member(group, "ref_type_counts"))});
  }
  return table;
}

std::string time_cell(const Json& ms) {
  return ms.is_null() ? "" : format_duration(number_of(ms).value_or(0));
}

void add_time_columns(Table& table, const std::vector<Line>& lines) {
  for (const char* header : {"RAN", "MEDIAN", "P95", "LONGEST"})
    table.columns.push_back({header, true, false});
  table.columns.push_back({"WAITED FOR"});
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const Json& run_time = member(*lines[i].group, "run_time");
    for (const char* key : {"total_ms", "median_ms", "p95_ms", "longest_ms"})
      table.rows[i].push_back(count_in(run_time, "runs") > 0 ? time_cell(member(run_time, key))
                                                             : "");
    table.rows[i].push_back(waits_cell(*lines[i].group));
  }
}

// States share one cell, because a column for each would not fit a terminal.
Table state_table(const Column& by, const std::vector<Line>& lines,
                  const std::vector<std::string>& states) {
  Table table{.columns = {{to_upper(by.name)}, {"COUNT", true, false}, {"STATES"}}};
  for (const Line& line : lines) {
    table.rows.push_back({key_cell(&by, line), format_count(size_of(*line.group)),
                          states_cell(*line.group, states)});
  }
  if (!member(*lines.front().group, "run_time").is_null()) add_time_columns(table, lines);
  return table;
}

boost::json::object flat_row(const Column& by, bool is_tree, const Line& line,
                             const std::vector<std::string>& states) {
  boost::json::object row;
  row[by.name] = line.key;
  if (is_tree) row["depth"] = line.depth;
  row["count"] = size_of(*line.group);
  if (const Json& bytes = member(*line.group, "total_size_bytes"); !bytes.is_null())
    row["total_size_bytes"] = bytes;
  for (const std::string& state : states)
    row[state] = count_in(member(*line.group, "state_counts"), state);
  for (const auto& figure : members(member(*line.group, "run_time")))
    row[figure.key()] = figure.value();
  for (const auto& wait : members(member(*line.group, "waited_ms")))
    row[fmt::format("waited_for_{}_ms", std::string_view(wait.key()))] = wait.value();
  return row;
}

void print_flat(const Column& by, bool is_tree, const std::vector<Line>& lines,
                const std::vector<std::string>& states, Format format) {
  std::string text;
  for (const Line& line : lines) {
    const boost::json::object row = flat_row(by, is_tree, line, states);
    boost::json::array names;
    boost::json::array cells;
    for (const auto& entry : row) {
      names.emplace_back(entry.key());
      cells.push_back(entry.value());
    }
    if (format == Format::Csv && text.empty()) text = csv_header(names);
    text += format == Format::Csv ? csv_line(cells) : json_line(row) + "\n";
  }
  print_out(format == Format::Csv && text.empty() ? csv_header({by.name, "count"}) : text);
}

}  // namespace

std::string waits_cell(const Json& group) {
  std::vector<std::pair<double, std::string_view>> waits;
  for (const auto& wait : members(member(group, "waited_ms")))
    waits.emplace_back(number_of(wait.value()).value_or(0), wait.key());
  std::ranges::sort(waits, std::greater());
  std::vector<std::string> parts;
  for (const auto& [ms, cause] : waits) {
    if (ms > waits.front().first / 100)
      parts.push_back(fmt::format("{} {}", format_duration(ms), cause));
  }
  return join(parts, ", ");
}

void print_summary(const ResourceSpec& spec, const Json& summary, Format format) {
  if (format == Format::Json || format == Format::Yaml)
    return print_out(document_in(format, summary));

  const Json& groups = member(summary, "summary");
  const Column* grouped_by = spec.find(text_of(member(summary, "summary_by")));
  const Column& by = grouped_by != nullptr
                         ? *grouped_by
                         : spec.column(groups.is_array() ? "name" : spec.summary_column);
  std::vector<Line> lines;
  for (const auto& entry : members(groups))
    lines.push_back({std::string(entry.key()), &entry.value()});
  add_tree(lines, groups, 0, "");
  const std::vector<std::string> states = states_in(spec, summary);
  if (format != Format::Table) return print_flat(by, groups.is_array(), lines, states, format);

  const std::string plural = replace_all(spec.name, "_", " ");
  if (lines.empty()) return print_note("note", fmt::format("no {} match.", plural));
  const bool is_objects = spec.resource == Resource::Objects;
  print_out((is_objects ? object_table(by, lines) : state_table(by, lines, states))
                .render(terminal_width()));
  if (!has_headers()) return;
  const std::string total = fmt::format(
      "{} {}: {}", format_count(size_of(summary)), size_of(summary) == 1 ? spec.singular : plural,
      is_objects ? format_size(static_cast<double>(count_in(summary, "total_size_bytes")))
                 : states_cell(summary, states));
  print_out("\n" + cut_to_width(printable(total), terminal_width().value_or(total.size())) + "\n");
  if (const Json& earlier = member(summary, "superseded_counts"); !members(earlier).empty())
    print_out(fmt::format("Of these, earlier attempts: {}\n", printable(counted(earlier))));
}

}  // namespace rayscope
