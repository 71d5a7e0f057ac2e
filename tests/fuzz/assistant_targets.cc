// Fuzz targets for `rayscope mcp`: a client's messages, and the cutting of answers.

#include "base/text.h"
#include "cli/mcp/budget.h"
#include "cli/mcp/session.h"
#include "cli/mcp/tool.h"
#include "fuzz/targets.h"

namespace rayscope::fuzz {
namespace {

// Calls run after all of the input has come, so that it can cancel them. They check their
// arguments, and ask no cluster.
std::string replies_to(std::string_view input, std::size_t piece) {
  static const std::vector<mcp::Tool> kTools = mcp::resource_tools();
  std::string replies;
  std::vector<std::function<void()>> waiting;
  mcp::SessionParts parts;
  for (const mcp::Tool& tool : kTools)
    parts.tools.emplace_back(boost::json::object{{"name", tool.name}});
  parts.call = [](std::string_view name, const Json& arguments) -> Result<std::string> {
    const auto tool = std::ranges::find(kTools, name, &mcp::Tool::name);
    require(tool != kTools.end(), "only a listed tool is called");
    TRY_ASSIGN(const Fields query, mcp::query_of(*tool, arguments));
    return make_target("/", query);
  };
  parts.start = [&](std::function<void()> call) {
    if (waiting.size() == 3) return false;
    waiting.push_back(std::move(call));
    return true;
  };
  parts.send = [&](std::string_view line) {
    const Result<Json> reply = parse_json(line);
    require(reply.has_value() && valid_utf8(line) == line && line.find('\n') == line.size() - 1,
            "a reply is one line of JSON");
    require(member(*reply, "result").is_object() != member(*reply, "error").is_object(),
            "a reply has a result or an error");
    replies += line;
  };
  mcp::Session session(std::move(parts));
  for (std::size_t at = 0; at < input.size(); at += piece) session.receive(input.substr(at, piece));
  for (const auto& call : waiting) call();
  return replies;
}

void mcp_messages(std::string_view input) {
  const std::string replies = replies_to(input, input.size());
  require(replies == replies_to(input, 3), "how the bytes arrive makes no difference");
  require(std::ranges::count(replies, '\n') <= std::ranges::count(input, '\n') + 1,
          "a message has at most one reply");
  require(replies.find(R"("text":"internal error)") == std::string::npos, "no call throws");
}

// The input is repeated, as most inputs would fit as they are.
void mcp_answer(std::string_view input) {
  const Result<Json> value = parse_json(input);
  if (!value) return;
  const boost::json::object answer = {
      {"rows", boost::json::array(20'000 / (input.size() + 1) + 1, *value)},
      {"matched", 7},
      {"partial", true},
      {"warnings", boost::json::array(2, Json("a node is down"))}};
  const boost::json::object tidy = mcp::without_noise(answer);
  const Result<boost::json::object> fitted = mcp::within_budget(tidy, mcp::kSmallestBudget, "");
  require(fitted.has_value() && to_json(*fitted).size() <= mcp::kSmallestBudget, "it fits");
  for (const char* key : {"matched", "partial", "warnings"})
    require(fitted->at(key) == answer.at(key), "totals and warnings survive");
  require(*fitted == tidy || fitted->contains("cut"), "a cut is said");
}

}  // namespace

std::vector<Target> assistant_targets() {
  return {
      {"mcp_messages",
       mcp_messages,
       {R"({"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":"a","method":"tools/list"}
)",
        R"({"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"list","arguments":{"resource":"tasks","filter":["a=b"],"limit":3,"detail":true}}}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"describe"}}
{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":2}}
{"jsonrpc":"2.0","id":2,"method":"ping"}
)",
        R"({"jsonrpc":"2.0","id":1,"method":"server/discover","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}
[
)"}},
      {"mcp_answer",
       mcp_answer,
       {R"({"name":"é","end_ms":1800000000000,"error":null,"counts":{"A":1},"lines":["a","b"]})",
        R"([1,null,[[[[[[[["deep"]]]]]]]]])", '"' + std::string(9000, 'x') + '"'}}};
}

}  // namespace rayscope::fuzz
