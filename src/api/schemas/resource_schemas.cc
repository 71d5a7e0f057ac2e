// The rows and summaries of each resource in the catalog, and the rows of an SQL query.

#include <fmt/format.h>

#include <boost/json/value.hpp>

#include "api/schemas/api_schemas.h"
#include "model/resource.h"
#include "model/task_times.h"

namespace rayscope::schema {
namespace {

Schema value_of(const Column& column) {
  if (column.is_number()) return column.type == ColumnType::Real ? number() : integer();
  if (column.type == ColumnType::Object) return map_of(any_value());
  if (column.type == ColumnType::Array)
    return array_of(column.has(column_flags::kOfTexts) ? text() : map_of(any_value()));
  return column.type == ColumnType::Bool ? boolean() : text();
}

// scripts/generate_reference.py reads the x- keywords.
Schema row_of(const ResourceSpec& spec) {
  std::vector<Property> properties;
  for (const Column& column : spec.columns) {
    Schema value = nullable(value_of(column));
    value["x-kind"] = type_name(column.type);
    value["x-detail"] = column.has(column_flags::kDetail);
    value["x-in-ray"] = !column.has(column_flags::kNotInRay);
    // These are examples and not an enum, because a newer Ray may send other values.
    if (!column.values.empty())
      value["examples"] = boost::json::array(column.values.begin(), column.values.end());
    // No column is required, because the query chooses them.
    properties.push_back(if_present({column.name, std::move(value), column.help}));
  }
  Schema row = record(properties);
  row["description"] = spec.help;
  row["x-resource"] = spec.name;
  return row;
}

Schema counts_by_state() {
  return record({{"count", integer()}, {"state_counts", map_of(integer())}});
}

Schema task_totals() {
  return extend(counts_by_state(), {{"total_tasks", integer()},
                                    {"total_actor_tasks", integer()},
                                    {"total_actor_scheduled", integer()}});
}

std::vector<Property> task_figures(ApiSchemas& api) {
  const Schema run_time = record({{"runs", integer(), "The attempts that started and have ended."},
                                  {"total_ms", integer()},
                                  {"median_ms", nullable(integer())},
                                  {"p95_ms", nullable(integer())},
                                  {"longest_ms", nullable(integer())}});
  std::vector<Property> causes;
  for (const std::string_view cause : WaitCause::kNames) causes.push_back({cause, integer()});
  return {{"superseded_counts", map_of(integer()),
           "The part of state_counts that a later attempt of the same task followed."},
          {"run_time", api.define("RunTime", run_time)},
          {"waited_ms", api.define("Waits", record(causes)),
           "How long the attempts that have ended waited in all, by cause."}};
}

Schema grouped(Schema totals, Schema group) {
  return extend(std::move(totals),
                {{"summary", map_of(std::move(group)), "The groups, by their value of summary_by."},
                 {"summary_by", named("ColumnName")}});
}

Schema lineage(ApiSchemas& api) {
  const Schema link = record({{"type", enum_of({"actor", "task"})}, {"id", text()}});
  const Schema node = api.define(
      "LineageNode",
      record({
          {"name", text()},
          {"type", text()},
          {"key", text()},
          {"timestamp", nullable(integer())},
          {"instances", integer()},
          {"state_counts", map_of(integer())},
          {"children", array_of(named("LineageNode"))},
          {"link", nullable(link), "Null if the node stands for several tasks or actors."},
      }));
  return extend(task_totals(), {{"summary", array_of(node)}, {"summary_by", enum_of({"lineage"})}});
}

// Tasks, actors and objects also have the fields of Ray's own summaries.
Schema summary_of(ApiSchemas& api, Resource resource) {
  const Schema counts = counts_by_state();
  if (resource == Resource::Tasks) {
    const std::vector<Property> figures = task_figures(api);
    const Schema group = extend(counts, {{"func_or_class_name", text()}, {"type", text()}});
    return one_of({grouped(extend(task_totals(), figures), extend(group, figures)), lineage(api)});
  }
  if (resource == Resource::Actors) {
    return grouped(extend(counts, {{"total_actors", integer()}}),
                   extend(counts, {{"class_name", text()}}));
  }
  if (resource == Resource::Objects) {
    const Schema sizes = extend(counts, {{"total_objects", integer()},
                                         {"total_size_mb", number()},
                                         {"total_size_bytes", integer()}});
    return grouped(extend(sizes, {{"callsite_enabled", boolean()}}),
                   extend(sizes, {{"total_num_workers", integer()},
                                  {"total_num_nodes", integer()},
                                  {"task_state_counts", map_of(integer())},
                                  {"task_attempt_number_counts", map_of(integer())},
                                  {"ref_type_counts", map_of(integer())}}));
  }
  return grouped(counts, counts);
}

}  // namespace

void add_resource_schemas(ApiSchemas& api) {
  const Property matched{"matched", integer(), "The rows that match, on all pages."};
  const Property total{"total", integer(), "The rows that were searched."};
  for (const ResourceSpec& spec : served_resources()) {
    const std::string name(spec.python_class);
    const Schema page =
        with_notes({{"rows", array_of(api.define(name, row_of(spec)))},
                    matched,
                    total,
                    {"next_cursor", nullable(text()), "Null after the last page."}});
    api.define_answer(spec.name, name + "Page", page);
    if (!spec.id_column.empty())
      api.define_answer(fmt::format("{}/{{id}}", spec.name), name + "Page", page);
    api.define_answer(fmt::format("{}/summary", spec.name), name + "Summary",
                      with_notes({{"summary", summary_of(api, spec.resource)}, matched, total}));
  }
  api.define_answer("sql", "SqlRows",
                    with_notes({
                        {"columns", array_of(text())},
                        {"rows", array_of(array_of(nullable(one_of({text(), number()}))))},
                        {"truncated", boolean(), "Whether rows were left out."},
                    }));
}

}  // namespace rayscope::schema
