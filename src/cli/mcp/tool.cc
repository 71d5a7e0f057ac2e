#include "cli/mcp/tool.h"

#include "api/router.h"
#include "base/text.h"

namespace rayscope::mcp {
namespace {

boost::json::object schema_of(const Input& input) {
  boost::json::object schema = {{"type", input.type}};
  if (input.type == "array") schema["items"].emplace_object()["type"] = "string";
  if (!input.help.empty()) schema["description"] = input.help;
  if (!input.choices.empty())
    schema["enum"] = boost::json::array(input.choices.begin(), input.choices.end());
  if (input.fallback) schema["default"] = *input.fallback;
  return schema;
}

bool has_type(const Json& value, std::string_view type) {
  if (type == "boolean") return value.is_bool();
  if (type == "integer") return value.is_int64();
  if (type == "number") return value.is_number();
  return value.is_string();
}

Status add_argument(const Input& input, const Json& value, Fields& query) {
  // Models write a list where the route takes names with commas between.
  if (input.help.find("commas between") != std::string::npos && value.is_array() &&
      std::ranges::all_of(elements(value), &Json::is_string)) {
    std::vector<std::string_view> names;
    for (const Json& name : elements(value)) names.push_back(text_of(name));
    if (!names.empty()) query.emplace_back(input.name, join(names, ","));
    return {};
  }
  const bool is_list = input.type == "array" && value.is_array();
  for (const Json& one : is_list ? std::span<const Json>(elements(value)) : std::span(&value, 1)) {
    if (!has_type(one, input.type)) {
      return invalid("{} must be of type {}, and {} is not.", input.name,
                     input.type == "array" ? "array of strings" : input.type,
                     quote(to_json(value)));
    }
    // Models fill the arguments that they do not need with empty texts.
    if (one != "") query.emplace_back(input.name, one.is_string() ? text_of(one) : to_json(one));
  }
  return {};
}

}  // namespace

std::string ToolCall::take(std::string_view name) {
  std::string value(find_field(query, name).value_or(""));
  std::erase_if(query, [&](const auto& field) { return field.first == name; });
  return value;
}

Result<boost::json::object> ToolCall::ask(std::string_view path) const {
  TRY_ASSIGN(const ApiClient client, connections.to(run));
  TRY_ASSIGN(const Json answer, client.get(path, query));
  return members(answer);
}

Tool Tool::without(const std::vector<std::string_view>& names) && {
  std::erase_if(inputs,
                [&](const Input& input) { return std::ranges::count(names, input.name) > 0; });
  return std::move(*this);
}

Tool Tool::with(Input input) && {
  const auto same = std::ranges::find(inputs, input.name, &Input::name);
  if (same != inputs.end()) {
    *same = std::move(input);
  } else {
    const auto place = input.is_required ? inputs.begin() : inputs.end();
    inputs.insert(place, std::move(input));
  }
  return std::move(*this);
}

Tool Tool::with_limit(std::int64_t fallback) && {
  return std::move(*this).with({.name = "limit", .type = "integer", .fallback = fallback});
}

Tool Tool::requiring(std::string_view input) && {
  const auto found = std::ranges::find(inputs, input, &Input::name);
  if (found == inputs.end()) throw std::logic_error(fmt::format("{} lacks {}", name, input));
  found->is_required = true;
  return std::move(*this);
}

Tool Tool::saying(std::string_view more) && {
  description.append(" ").append(more);
  return std::move(*this);
}

std::vector<Input> inputs_of(const std::vector<Parameter>& parameters) {
  std::vector<Input> inputs;
  for (const Parameter& parameter : parameters) {
    const bool repeats = parameter.help.find("May repeat") != std::string_view::npos;
    inputs.push_back({std::string(parameter.name), std::string(repeats ? "array" : parameter.type),
                      std::string(parameter.help)});
  }
  return inputs;
}

Tool tool_of_route(std::string name, std::string_view path, std::string for_the_rest,
                   std::function<Result<boost::json::object>(ToolCall&)> answer) {
  const auto route = std::ranges::find(all_routes(), path, &Route::path);
  if (route == all_routes().end()) throw std::logic_error(fmt::format("no route {}", path));
  if (!answer) answer = [&route = *route](ToolCall& call) { return call.ask(route.path); };
  return Tool{std::move(name), route->help, inputs_of(route->parameters), std::move(answer),
              std::move(for_the_rest)}
      .with({.name = "run", .help = "Asks a recorded run: a name from `runs`, or `latest`."});
}

boost::json::object declaration_of(const Tool& tool) {
  boost::json::object properties;
  boost::json::array required;
  for (const Input& input : tool.inputs) {
    properties[input.name] = schema_of(input);
    if (input.is_required) required.emplace_back(input.name);
  }
  boost::json::object schema = {{"type", "object"}, {"properties", std::move(properties)}};
  if (!required.empty()) schema["required"] = std::move(required);
  boost::json::object declaration = {
      {"name", tool.name}, {"description", tool.description}, {"inputSchema", std::move(schema)}};
  declaration["annotations"].emplace_object()["readOnlyHint"] = true;
  return declaration;
}

Result<Fields> query_of(const Tool& tool, const Json& arguments) {
  std::vector<std::string_view> names;
  for (const Input& input : tool.inputs) names.push_back(input.name);
  for (const auto& argument : members(arguments)) {
    if (const std::string_view name = argument.key(); std::ranges::count(names, name) == 0)
      return invalid("{} has no argument {}. {}", tool.name, quote(name), suggest(name, names));
  }
  Fields query;
  for (const Input& input : tool.inputs) {
    if (const Json& value = member(arguments, input.name); !value.is_null())
      TRY(add_argument(input, value, query));
    if (find_field(query, input.name)) continue;
    if (input.is_required) return invalid("{} needs the argument {}.", tool.name, input.name);
    if (input.fallback) query.emplace_back(input.name, std::to_string(*input.fallback));
  }
  return query;
}

}  // namespace rayscope::mcp
