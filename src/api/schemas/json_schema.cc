#include "api/schemas/json_schema.h"

#include <fmt/format.h>

#include <boost/json/value.hpp>

namespace rayscope::schema {
namespace {

template <typename Value>
Schema with_keyword(Schema schema, std::string_view keyword, Value value) {
  schema[keyword] = std::move(value);
  return schema;
}

Schema of_type(std::string_view type) {
  return with_keyword({}, "type", type);
}

}  // namespace

Schema text() {
  return of_type("string");
}
Schema integer() {
  return of_type("integer");
}
Schema number() {
  return of_type("number");
}
Schema boolean() {
  return of_type("boolean");
}
Schema any_value() {
  return {};
}

Schema enum_of(const std::vector<std::string_view>& words) {
  return with_keyword(text(), "enum", boost::json::array(words.begin(), words.end()));
}

Schema array_of(Schema item) {
  return with_keyword(of_type("array"), "items", std::move(item));
}

Schema map_of(Schema value) {
  return with_keyword(of_type("object"), "additionalProperties", std::move(value));
}

Schema record(const std::vector<Property>& properties) {
  Schema empty = of_type("object");
  empty["additionalProperties"] = false;
  empty["required"].emplace_array();
  empty["properties"].emplace_object();
  return extend(std::move(empty), properties);
}

Schema extend(Schema base, const std::vector<Property>& properties) {
  for (const auto& [name, schema, description, is_required] : properties) {
    base.at("properties").as_object()[name] =
        description.empty() ? schema : with_keyword(schema, "description", description);
    if (is_required) base.at("required").as_array().emplace_back(name);
  }
  return base;
}

Schema one_of(const std::vector<Schema>& choices) {
  return with_keyword({}, "oneOf", boost::json::array(choices.begin(), choices.end()));
}

Schema nullable(Schema value) {
  if (!value.contains("type")) return one_of({std::move(value), of_type("null")});
  value["type"] = boost::json::array{value["type"], "null"};
  return value;
}

Schema named(std::string_view name) {
  return with_keyword({}, "$ref",
                      boost::json::string(fmt::format("#/components/schemas/{}", name)));
}

Property if_present(Property property) {
  property.is_required = false;
  return property;
}

}  // namespace rayscope::schema
