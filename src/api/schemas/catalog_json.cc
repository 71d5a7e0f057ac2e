#include "api/schemas/catalog_json.h"

#include <set>

#include "base/json.h"
#include "model/resource.h"

namespace rayscope {
namespace {

template <typename Range>
boost::json::array json_texts(const Range& texts) {
  return boost::json::array(texts.begin(), texts.end());
}

// The names that ResourceSpec::resolve() takes for this column. It decides among the candidates,
// so that a name that could mean two columns is listed only for the right one.
std::set<std::string_view> spellings_of(const ResourceSpec& spec, const Column& column) {
  const std::string_view name = column.name;
  std::set<std::string_view> spellings = {
      name,    name.substr(0, name.rfind('_')), name.substr(name.find('_') + 1), "id", "state",
      "status"};
  for (const auto& [alias, target] : spec.aliases) spellings.insert(alias);
  std::erase_if(spellings, [&](std::string_view spelling) {
    const auto resolved = spec.resolve(spelling);
    return !resolved || *resolved != &column;
  });
  return spellings;
}

boost::json::object column_json(const ResourceSpec& spec, const Column& column) {
  return {{"name", column.name},
          {"type", type_name(column.type)},
          {"help", column.help},
          {"values", json_texts(column.values)},
          {"refers_to", column.refers_to ? Json(spec_of(*column.refers_to).name) : Json()},
          {"spellings", json_texts(spellings_of(spec, column))}};
}

boost::json::object resource_json(const ResourceSpec& spec) {
  boost::json::object aliases;
  for (const auto& [alias, column] : spec.aliases) aliases[alias] = column;
  boost::json::array columns;
  for (const Column& column : spec.columns) columns.emplace_back(column_json(spec, column));
  return {{"name", spec.name},
          {"singular", spec.singular},
          {"help", spec.help},
          {"id_column", spec.id_column},
          {"id_length", spec.id_length},
          {"key_columns", json_texts(spec.key_columns)},
          {"state_column", spec.state_column},
          {"summary_column", spec.summary_column},
          {"created_column", spec.created_column},
          {"started_column", spec.started_column},
          {"ended_column", spec.ended_column},
          {"table_columns", json_texts(spec.table_columns)},
          {"aliases", std::move(aliases)},
          {"columns", std::move(columns)}};
}

}  // namespace

boost::json::object catalog_json() {
  boost::json::object catalog;
  boost::json::array& resources = catalog["resources"].emplace_array();
  for (const ResourceSpec& spec : served_resources()) resources.emplace_back(resource_json(spec));
  return catalog;
}

}  // namespace rayscope
