// The answers that describe the API itself.

#include <set>

#include "api/schemas/api_schemas.h"
#include "model/resource.h"

namespace rayscope::schema {
namespace {

void define_names(ApiSchemas& api) {
  std::vector<std::string_view> resources;
  std::set<std::string_view> columns;
  std::set<std::string_view> types;
  for (const ResourceSpec& spec : served_resources()) {
    resources.push_back(spec.name);
    for (const Column& column : spec.columns) {
      columns.insert(column.name);
      types.insert(type_name(column.type));
    }
  }
  api.define("ResourceName", enum_of(resources));
  api.define("ColumnName", enum_of({columns.begin(), columns.end()}));
  api.define("ColumnType", enum_of({types.begin(), types.end()}));
}

}  // namespace

void add_catalog_schemas(ApiSchemas& api) {
  define_names(api);
  const Schema name = named("ColumnName");
  const Schema name_or_empty = one_of({name, enum_of({""})});
  const Schema brief_column = record({
      {"name", name},
      {"type", named("ColumnType")},
      {"help", text()},
      {"values", array_of(text()), "The known values of an enum."},
      {"refers_to", nullable(named("ResourceName")), "The resource whose id it holds."},
  });
  const Schema brief_resource = record({
      {"name", named("ResourceName")},
      {"singular", text()},
      {"help", text()},
      {"id_column", name_or_empty, "Empty if its rows have no id."},
      {"state_column", name},
      {"table_columns", array_of(name), "What a table shows by default."},
      {"aliases", map_of(name)},
  });
  api.define_answer(
      "catalog", "BriefCatalog",
      record({{"resources",
               array_of(extend(brief_resource, {{"columns", array_of(brief_column)}}))}}));

  const Schema column = api.define(
      "Column",
      extend(brief_column, {{"spellings", array_of(text()), "Every name that a query may use."}}));
  const Schema resource = api.define(
      "Resource",
      extend(brief_resource,
             {
                 {"id_length", integer(), "In hex digits; 0 if ids have no fixed form."},
                 {"key_columns", array_of(name), "Together they tell rows apart."},
                 {"summary_column", name, "What a summary groups by, unless told otherwise."},
                 {"created_column", name_or_empty},
                 {"started_column", name_or_empty},
                 {"ended_column", name_or_empty},
                 {"columns", array_of(column)},
             }));
  const Schema catalog = api.define("Catalog", record({{"resources", array_of(resource)}}));
  api.define_answer("openapi.json", "OpenApiDocument",
                    record({
                        {"openapi", text()},
                        {"info", record({{"title", text()}, {"version", text()}})},
                        {"security", array_of(map_of(array_of(text())))},
                        {"paths", map_of(any_value())},
                        {"components", map_of(any_value())},
                        {"x-catalog", catalog},
                    }));
}

}  // namespace rayscope::schema
