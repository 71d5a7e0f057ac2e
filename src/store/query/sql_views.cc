#include "store/query/sql_views.h"

#include "base/text.h"
#include "store/connection.h"
#include "store/schema.h"

namespace rayscope {
namespace {

struct ViewTerm {
  std::string_view name;
  ColumnType type;
  std::string sql;  // empty if it is the name
};
using ViewTerms = std::vector<ViewTerm>;

SqlView view_of(std::string_view name, const ViewTerms& terms, std::string_view from) {
  SqlView view{.name = name};
  std::vector<std::string> selected;
  for (const ViewTerm& term : terms) {
    view.columns.push_back({.name = term.name, .type = term.type});
    selected.push_back(fmt::format("{} AS {}", term.sql.empty() ? term.name : term.sql, term.name));
  }
  view.select = fmt::format("SELECT {} FROM {}", join(selected, ", "), from);
  return view;
}

ViewTerms terms_of(const ResourceSpec& spec, const std::vector<const Column*>& columns,
                   const ViewTime& view_time) {
  ViewTerms terms;
  for (const Column* column : columns)
    terms.push_back({column->name, column->type, column_sql(spec, *column, view_time).readable()});
  return terms;
}

SqlView resource_view(const ResourceSpec& spec, const ViewTime& view_time) {
  SqlView view = view_of(spec.name, terms_of(spec, columns_without(spec, 0), view_time),
                         fmt::format("{} t WHERE {}", table_of(spec), visible_rows(spec)));
  for (Column& column : view.columns) column = spec.column(column.name);
  return view;
}

SqlView task_totals_view(const ViewTime& view_time) {
  const ResourceSpec& tasks = spec_of(Resource::Tasks);
  ViewTerms terms = terms_of(
      tasks, columns_named(tasks, {kCountedStringColumns.begin(), kCountedStringColumns.end()}),
      view_time);
  terms.push_back({"count", ColumnType::Int, "stored + retired"});
  return view_of("task_totals", terms, fmt::format("task_counts t WHERE {}", visible_rows(tasks)));
}

std::vector<SqlView> history_views() {
  using enum ColumnType;
  return {
      view_of("task_transitions",
              {{"task_id", Id},
               {"attempt_number", Int},
               {"state", Enum, "e.value ->> 'state'"},
               {"time_ms", Time, "CAST(e.value ->> 'created_ms' AS INTEGER)"}},
              "tasks, json_each(tasks.events) e"),
      view_of("transitions", {{"resource", Enum}, {"id", Id}, {"state", Enum}, {"time_ms", Time}},
              "state_changes"),
      view_of("node_samples",
              {{"time_ms", Time},
               {"node_id", Id},
               {"cpu_percent", Int},
               {"memory_used", Bytes},
               {"memory_total", Bytes},
               {"disk_used", Bytes},
               {"disk_free", Bytes},
               {"object_store_used", Bytes},
               {"spilled_bytes", Bytes},
               {"gpu_percent", Int},
               {"gpu_memory_used", Bytes},
               {"gpu_memory_total", Bytes}},
              "node_series JOIN node_rows ON seq = node"),
      view_of(
          "resource_samples",
          {{"time_ms", Time}, {"node_id", Id}, {"resource", Text}, {"used", Real}, {"total", Real}},
          "resource_series JOIN node_rows ON seq = node"),
      view_of("process_samples",
              {{"time_ms", Time, "s.time_ms"},
               {"process_id", Id},
               {"pid", Int},
               {"node_id", Id},
               {"worker_id", Id},
               {"actor_id", Id},
               {"class_name", Text},
               {"job_id", Id},
               {"cpu_percent", Int, "s.cpu_percent"},
               {"memory", Bytes, "s.memory_kib * 1024"},
               {"threads", Int, "s.threads"},
               {"open_files", Int, "s.open_files"},
               {"read_rate", Bytes, "s.read_rate"},
               {"write_rate", Bytes, "s.write_rate"},
               {"gpu_percent", Int, "s.gpu_percent"},
               {"gpu_memory", Bytes, "s.gpu_memory_mib * 1048576"}},
              "process_series s JOIN process_rows ON seq = process"),
      view_of("metric_samples",
              {{"time_ms", Time},
               {"metric_id", Id},
               {"name", Text},
               {"labels", Object},
               {"node_id", Id},
               {"worker_id", Id},
               {"value", Real, "s.value"},
               {"increase", Real},
               {"span_ms", Duration},
               {"sum_increase", Real},
               {"bounds", Text},
               {"bucket_increases", Text}},
              "metric_series s JOIN metric_rows ON seq = metric"),
      view_of("object_samples",
              {{"time_ms", Time}, {"call_site", Text}, {"objects", Int}, {"bytes", Bytes}},
              "object_series"),
      view_of("logs", {{"node_id", Id}, {"name", Text}, {"size", Bytes, "sum(size)"}},
              "log_files JOIN log_folders USING (folder) GROUP BY node_id, name"),
  };
}

}  // namespace

std::vector<SqlView> sql_views(const ViewTime& view_time) {
  std::vector<SqlView> views;
  for (const ResourceSpec& spec : served_resources())
    views.push_back(resource_view(spec, view_time));
  views.push_back(task_totals_view(view_time));
  std::ranges::move(history_views(), std::back_inserter(views));
  return views;
}

std::vector<SqlView> create_sql_views(Reader& reader) {
  std::vector<SqlView> views = sql_views(reader.view_time());
  for (const SqlView& view : views)
    reader.connection().execute(fmt::format("CREATE TEMP VIEW {} AS {}", view.name, view.select));
  return views;
}

void scan_sql_view(Reader& reader, const SqlView& view,
                   const std::function<bool(const Row&)>& visit) {
  SQLite::Statement statement(reader.connection().database(), view.select);
  Row row(view.columns.size());
  while (statement.executeStep()) {
    for (int i = 0; i < std::ssize(row); ++i) row[i] = read_value(statement, i);
    if (!visit(row)) return;
  }
}

}  // namespace rayscope
