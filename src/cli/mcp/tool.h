#pragma once

#include <boost/json/object.hpp>

#include "api/route.h"
#include "cli/mcp/connections.h"
#include "cli/mcp/cursors.h"

namespace rayscope::mcp {

struct Input {
  std::string name;
  std::string type = "string";  // as in JSON Schema; an array is one of strings
  std::string help;
  bool is_required = false;
  std::vector<std::string> choices;
  std::optional<std::int64_t> fallback;
};

struct ToolCall {
  Connections& connections;
  Cursors& cursors;
  std::size_t budget = 0;
  std::string run;
  Fields query;  // the other arguments, as a route takes them

  // Removes an argument from the query. Returns an empty text if it is absent.
  std::string take(std::string_view name);
  // Sends the query to a route of the cluster or run.
  Result<boost::json::object> ask(std::string_view path) const;
};

struct Tool {
  std::string name;
  std::string description;
  std::vector<Input> inputs;
  std::function<Result<boost::json::object>(ToolCall&)> answer;
  std::string for_the_rest;  // what to do about an answer that was cut

  // These return the changed tool.
  Tool without(const std::vector<std::string_view>& names) &&;
  // Replaces the input of the same name, if there is one.
  Tool with(Input input) &&;
  Tool with_limit(std::int64_t fallback) &&;
  Tool requiring(std::string_view input) &&;
  Tool saying(std::string_view more) &&;
};

std::vector<Input> inputs_of(const std::vector<Parameter>& parameters);

// A tool with the help and the parameters of the route at `path`, and `run`. Without `answer`, it
// gives what the route does.
Tool tool_of_route(std::string name, std::string_view path, std::string for_the_rest,
                   std::function<Result<boost::json::object>(ToolCall&)> answer = {});

// Its entry in tools/list.
boost::json::object declaration_of(const Tool& tool);
// Checks the arguments against the tool's inputs, and adds those that have a fallback.
Result<Fields> query_of(const Tool& tool, const Json& arguments);

std::vector<Tool> analysis_tools();
std::vector<Tool> log_tools();
std::vector<Tool> resource_tools();
std::vector<Tool> run_tools();

}  // namespace rayscope::mcp
