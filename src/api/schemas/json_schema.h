#pragma once

#include <boost/json/object.hpp>
#include <string_view>
#include <vector>

// Functions that build the JSON Schemas of the OpenAPI document.

namespace rayscope::schema {

using Schema = boost::json::object;

struct Property {
  std::string_view name;
  Schema schema;
  std::string_view description;
  bool is_required = true;
};

Schema text();
Schema integer();
Schema number();
Schema boolean();
Schema any_value();
Schema enum_of(const std::vector<std::string_view>& words);
Schema array_of(Schema item);
// An object whose keys are data, such as names of states.
Schema map_of(Schema value);
// An object that has these properties and no others.
Schema record(const std::vector<Property>& properties);
// `base` must have been made by record().
Schema extend(Schema base, const std::vector<Property>& properties);
Schema one_of(const std::vector<Schema>& choices);
Schema nullable(Schema value);
// Refers to a schema under components/schemas.
Schema named(std::string_view name);

Property if_present(Property property);

}  // namespace rayscope::schema
