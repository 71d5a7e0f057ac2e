#include "api/openapi.h"

#include <algorithm>

#include "api/router.h"
#include "base/json_writer.h"
#include "base/version.h"

namespace rayscope {
namespace {

constexpr std::string_view kNotesSchema = R"({"type":"object","properties":{
"matched":{"type":"integer","description":"The rows that match, on all pages."},
"total":{"type":"integer","description":"The rows that were searched."},
"next_cursor":{"type":["string","null"],"description":"Null after the last page."},
"age_ms":{"type":"integer","description":"Time since the oldest source was read."},
"partial":{"type":"boolean","description":"Whether a source was down. A warning names it."},
"warnings":{"type":"array","items":{"type":"string"}},
"lost":{"type":"object","additionalProperties":{"type":"integer"},"description":"What this answer lacks, by kind of loss."}}})";

constexpr std::string_view kErrorSchema =
    R"({"type":"object","properties":{"error":{"type":"object",
"properties":{"kind":{"type":"string"},"message":{"type":"string"}}}}})";

std::string_view json_type(const Column& column) {
  if (column.is_number()) return "integer";
  if (column.is_json()) return type_name(column.type);
  return column.type == ColumnType::Bool ? "boolean" : "string";
}

void write_schema(JsonWriter& out, const ResourceSpec& spec) {
  out.key(spec.python_class).begin_object().key("type").text("object");
  out.key("description")
      .text(spec.help)
      .key("x-resource")
      .text(spec.name)
      .key("properties")
      .begin_object();
  for (const Column& column : spec.columns) {
    out.key(column.name)
        .begin_object()
        .key("type")
        .texts(std::array{json_type(column), std::string_view("null")});
    out.key("description").text(column.help).key("x-kind").text(type_name(column.type));
    out.key("x-detail").boolean(column.has(column_flags::kDetail));
    out.key("x-in-ray").boolean(!column.has(column_flags::kNotInRay));
    // Not `enum`: a newer Ray may send another.
    if (!column.values.empty()) out.key("examples").texts(column.values);
    out.end_object();
  }
  out.end_object().end_object();
}

void write_parameter(JsonWriter& out, const Parameter& parameter,
                     std::string_view place = "query") {
  out.begin_object().key("name").text(parameter.name).key("in").text(place);
  out.key("required").boolean(place == "path").key("description").text(parameter.help);
  out.key("schema").begin_object().key("type").text(parameter.type).end_object().end_object();
}

void write_response(JsonWriter& out, std::string_view status, std::string_view help,
                    std::string_view content_type, std::string_view schema) {
  out.key(status).begin_object().key("description").text(help).key("content").begin_object();
  out.key(content_type)
      .begin_object()
      .key("schema")
      .raw(schema)
      .end_object()
      .end_object()
      .end_object();
}

std::string answer_schema(const Route& route) {
  if (!route.returns_rows)
    return route.content_type == "application/json" ? R"({"type":"object"})"
                                                    : R"({"type":"string"})";
  return fmt::format(
      R"({{"allOf":[{{"$ref":"#/components/schemas/Notes"}},{{"type":"object","properties":{{"rows":)"
      R"({{"type":"array","items":{{"$ref":"#/components/schemas/{}"}}}}}}}}]}})",
      route.filtered->python_class);
}

void write_route(JsonWriter& out, const Route& route) {
  out.key(route.path).begin_object().key("get").begin_object().key("summary").text(route.help);
  out.key("parameters").begin_array();
  if (route.path.find("{id}") != std::string::npos) {
    write_parameter(out, {"id", "string", "An id, a unique prefix of one, or a name."}, "path");
  }
  for (const Parameter& parameter : route.parameters) write_parameter(out, parameter);
  write_parameter(out,
                  {"timeout", "string", "Seconds, or a duration such as 500ms. 30 by default."});
  if (route.filtered != nullptr) {
    for (const Column& column : route.filtered->columns) {
      write_parameter(
          out, {column.name, "string", "Keeps the rows that have this value, or one of a list."});
    }
  }
  out.end_array().key("responses").begin_object();
  write_response(out, "200", "The answer.", route.content_type, answer_schema(route));
  write_response(out, "default", "Why there is no answer.", "application/json",
                 R"({"$ref":"#/components/schemas/Error"})");
  out.end_object().end_object().end_object();
}

}  // namespace

std::string openapi_document() {
  JsonWriter out;
  out.begin_object().key("openapi").text("3.1.0").key("info").begin_object();
  out.key("title").text("rayscope").key("version").text(rayscope_version()).end_object();
  out.key("security").raw(R"([{},{"token":[]}])").key("paths").begin_object();
  for (const Route& route : all_routes()) {
    if (route.path.starts_with("/api/v1/")) write_route(out, route);
  }
  out.end_object().key("components").begin_object();
  out.key("securitySchemes").raw(R"({"token":{"type":"http","scheme":"bearer"}})");
  out.key("schemas").begin_object().key("Notes").raw(kNotesSchema).key("Error").raw(kErrorSchema);
  for (const ResourceSpec& spec : served_resources()) write_schema(out, spec);
  return out.end_object().end_object().end_object().take();
}

}  // namespace rayscope
