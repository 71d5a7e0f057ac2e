#include "analysis/metric_chart.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/client/connection.h"
#include "cli/commands/command_list.h"
#include "cli/output/row_printer.h"
#include "cli/output/terminal.h"
#include "cli/watch.h"

namespace rayscope {
namespace {

constexpr std::size_t kTrendWidth = 24;

// One bar for each of a few equal parts of the period, from 0 to the largest.
std::string trend_of(const boost::json::array& points, std::string_view figure) {
  constexpr std::array<std::string_view, 8> kBars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::vector<std::optional<double>> parts(std::min(points.size(), kTrendWidth));
  double least = 0;
  double most = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const std::optional<double> value = number_of(member(points[i], figure));
    std::optional<double>& part = parts[i * parts.size() / points.size()];
    part = std::max(part, value);
    least = std::min(least, value.value_or(0));
    most = std::max(most, value.value_or(0));
  }
  std::string bars;
  for (const std::optional<double>& part : parts) {
    const double height = part && most > least ? (*part - least) / (most - least) : 0;
    bars += part ? kBars.at(static_cast<std::size_t>(
                       std::lround(std::isfinite(height) ? height * 7 : 0)))
                 : " ";
  }
  return bars;
}

std::string lines_table(const Json& chart) {
  const boost::json::array& lines = elements(member(chart, "lines"));
  const std::string_view type = text_of(member(chart, "type"));
  std::set<std::string> labels;
  for (const Json& line : lines) {
    for (const auto& label : members(member(line, "labels"))) labels.insert(label.key());
  }
  std::vector<std::string_view> figures;
  for (const auto& [name, field] : kMetricFigures) {
    const bool is_telling = std::ranges::any_of(lines, [&, figure = name](const Json& line) {
      return !member(line, figure).is_null() && !(type == "gauge" && figure == "mean" &&
                                                  member(line, "mean") == member(line, "value"));
    });
    if (is_telling) figures.push_back(name);
  }
  Table table;
  for (const std::string& label : labels) table.columns.push_back({to_upper(label)});
  for (const std::string_view figure : figures)
    table.columns.push_back({figure == "value" && type != "gauge"
                                 ? "COUNT"
                                 : (figure == "rate" ? "RATE/S" : to_upper(figure)),
                             true, false});
  table.columns.push_back({"TREND", false, false});
  for (const Json& line : lines) {
    std::vector<std::string>& row = table.rows.emplace_back();
    for (const std::string& label : labels)
      row.emplace_back(text_of(member(member(line, "labels"), label)));
    for (const std::string_view figure : figures)
      row.push_back(table_cell({figure, ColumnType::Real}, member(line, figure)));
    row.push_back(trend_of(elements(member(line, "points")),
                           type == "gauge" ? "value" : (type == "counter" ? "rate" : "p95")));
  }
  return table.render(terminal_width());
}

// For formats that hold one flat row in each line.
std::string points_in(Format format, const Json& chart) {
  std::vector<std::string> keys = {"time_ms", "labels"};
  for (const auto& [name, field] : kMetricFigures) keys.emplace_back(name);
  boost::json::array rows;
  for (const Json& line : elements(member(chart, "lines"))) {
    for (const Json& point : elements(member(line, "points")))
      rows.emplace_back(members(point)).as_object()["labels"] = member(line, "labels");
  }
  return objects_in(format, rows, keys);
}

Result<int> list_metric_names(const ApiClient& client, Format format) {
  TRY_ASSIGN(const Json answer, client.get("/api/v1/metrics/summary", {{"by", "name"}}));
  std::map<std::string, boost::json::object> by_name;
  for (const auto& group : members(member(member(answer, "summary"), "summary"))) {
    for (const auto& type : members(member(group.value(), "state_counts")))
      by_name[group.key()] = {
          {"name", group.key()}, {"type", type.key()}, {"series", type.value()}};
  }
  boost::json::array rows;
  for (auto& [name, row] : by_name) rows.emplace_back(std::move(row));
  const std::array<Column, 3> columns = {
      {{"name", ColumnType::Text}, {"type", ColumnType::Enum}, {"series", ColumnType::Int}}};
  if (format != Format::Table) {
    print_out(objects_in(format, rows, {"name", "type", "series"}));
  } else if (rows.empty()) {
    print_note("note", "no metric of Ray's libraries or of ray.util.metrics has been reported.");
  } else {
    print_out(table_of_rows({columns.data(), &columns[1], &columns[2]}, rows));
  }
  print_notes(answer);
  return 0;
}

Result<int> show_metrics(const Arguments& arguments) {
  TRY_ASSIGN(const Format format, parse_format(arguments.get("--format"), Format::Table));
  Fields query = {{"name", arguments.get("name")}, {"last", arguments.get("--last")}};
  for (const std::string& filter : arguments.all("--filter")) query.emplace_back("filter", filter);
  if (arguments.has("--by") || arguments.has("--sum"))
    query.emplace_back("by", join(arguments.all("--by"), ","));
  for (const char* option : {"--by", "--sum", "--filter", "--last"}) {
    if (arguments.has(option) && !arguments.has("name"))
      return invalid("{} needs the name of a metric.", option);
  }
  return show_or_watch(arguments, [&](const ApiClient& client) -> Result<int> {
    if (!arguments.has("name")) return list_metric_names(client, format);
    TRY_ASSIGN(const Json chart, client.get("/api/v1/metric_chart", query));
    if (format == Format::Table && elements(member(chart, "lines")).empty()) {
      print_note("note", "no series matches.");
    } else if (format == Format::Table) {
      print_out(lines_table(chart));
    } else {
      print_out(format == Format::Json || format == Format::Yaml ? document_in(format, chart)
                                                                 : points_in(format, chart));
    }
    print_notes(chart);
    return 0;
  });
}

}  // namespace

std::vector<Command> metrics_commands() {
  return {
      {"metrics",
       "Show a recorded metric of Ray's libraries or of ray.util.metrics.\nWithout a name, it "
       "lists them.",
       with_watch_options(
           {{"name", "The metric. `ray_` in front and `_total` behind may be left out."},
            {"--last", "A duration such as 15m. The cluster's whole life by default."},
            {"--by", "A label to group by, or node_id or worker_id. All its own by default.",
             Option::Kind::Repeated},
            {"--sum", "Add up all its series in one line.", Option::Kind::Flag},
            {"--filter,-f", "LABEL=VALUE. Only the series that have it.", Option::Kind::Repeated},
            {"--format", "table, or json, yaml, csv or jsonl, which have each step."}}),
       show_metrics}};
}

}  // namespace rayscope
