#include "cli/mcp/session.h"

#include "base/text.h"
#include "base/version.h"

namespace rayscope::mcp {
namespace {

constexpr int kParseError = -32700;
constexpr int kInvalidRequest = -32600;
constexpr int kMethodNotFound = -32601;
constexpr int kInvalidParams = -32602;
constexpr int kUnsupportedRevision = -32022;

// Oldest first.
constexpr std::array<std::string_view, 4> kHandshakeRevisions = {"2024-11-05", "2025-03-26",
                                                                 "2025-06-18", "2025-11-25"};
constexpr std::string_view kPerRequestRevision = "2026-07-28";
constexpr std::string_view kRevisionKey = "io.modelcontextprotocol/protocolVersion";
constexpr std::string_view kCapabilitiesKey = "io.modelcontextprotocol/clientCapabilities";
// The tools change only with the binary.
constexpr std::int64_t kCacheMs = 3'600'000;

boost::json::object server_info() {
  return {{"name", "rayscope"}, {"version", rayscope_version()}};
}

boost::json::object introduction(const std::string& instructions) {
  boost::json::object result = {{"instructions", instructions}};
  result["capabilities"].emplace_object()["tools"].emplace_object();
  return result;
}

boost::json::object cacheable(boost::json::object result) {
  result["ttlMs"] = kCacheMs;
  result["cacheScope"] = "private";
  return result;
}

bool is_request_id(const Json& id) {
  return id.is_string() || id.is_int64() || id.is_uint64();
}

}  // namespace

void Session::receive(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::size_t end = bytes.find('\n');
    const std::string_view piece = bytes.substr(0, end);
    if (!skips_line_ && line_.size() + piece.size() > kMaxMessageBytes) {
      skips_line_ = true;
      line_.clear();
      refuse({}, kInvalidRequest, "a message may have at most 1 MiB.");
    }
    if (!skips_line_) line_ += piece;
    if (end == std::string_view::npos) return;
    bytes.remove_prefix(end + 1);
    skips_line_ = false;
    if (const std::string line = std::exchange(line_, ""); !trim(line).empty()) handle_line(line);
  }
}

void Session::handle_line(std::string_view line) {
  const Result<Json> message = parse_json(line);
  if (!message) return refuse({}, kParseError, message.error().message);
  const boost::json::object& fields = members(*message);
  // This server sends no request, so a response answers nothing.
  if (!fields.contains("method") && (fields.contains("result") || fields.contains("error"))) return;
  const Json& id = member(*message, "id");
  const Json& method = member(*message, "method");
  const Json& params = member(*message, "params");
  if (member(*message, "jsonrpc") != "2.0" || !method.is_string() ||
      (fields.contains("id") && !is_request_id(id))) {
    return refuse(is_request_id(id) ? id : Json(), kInvalidRequest,
                  "a message is one object, with jsonrpc \"2.0\", a method, and a string or an "
                  "integer as its id.");
  }
  if (!fields.contains("id")) {
    const MutexLock lock(mutex_);
    if (method == "notifications/cancelled") awaited_.erase(to_json(member(params, "requestId")));
    return;
  }
  if (!params.is_null() && !params.is_object())
    return refuse(id, kInvalidParams, "params must be an object.");
  Request request{id, params};
  request.names_its_revision =
      method == "server/discover" ||
      (method != "initialize" && members(member(params, "_meta")).contains(kRevisionKey));
  if (!request.names_its_revision || check_revision(request))
    handle_request(text_of(method), request);
}

bool Session::check_revision(const Request& request) {
  const Json& meta = member(request.params, "_meta");
  const Json& revision = member(meta, kRevisionKey);
  if (!revision.is_string() || !member(meta, kCapabilitiesKey).is_object()) {
    refuse(request.id, kInvalidParams,
           fmt::format("params._meta must have {} and {}.", kRevisionKey, kCapabilitiesKey));
    return false;
  }
  if (text_of(revision) == kPerRequestRevision) return true;
  boost::json::array supported(kHandshakeRevisions.begin(), kHandshakeRevisions.end());
  supported.emplace_back(kPerRequestRevision);
  refuse(request.id, kUnsupportedRevision, "this revision of the protocol is not supported.",
         boost::json::object{{"supported", supported}, {"requested", revision}});
  return false;
}

void Session::handle_request(std::string_view method, const Request& request) {
  if (method == "ping") return reply(request, {});
  if (method == "tools/call") return start_call(request);
  if (method == "tools/list") {
    const boost::json::object result = {{"tools", parts_.tools}};
    return reply(request, request.names_its_revision ? cacheable(result) : result);
  }
  boost::json::object result = introduction(parts_.instructions);
  if (method == "server/discover") {
    result["supportedVersions"].emplace_array().emplace_back(kPerRequestRevision);
    return reply(request, cacheable(std::move(result)));
  }
  if (method != "initialize")
    return refuse(request.id, kMethodNotFound,
                  fmt::format("there is no method {}.", quote(method)));
  const std::string_view wanted = text_of(member(request.params, "protocolVersion"));
  result["protocolVersion"] =
      std::ranges::count(kHandshakeRevisions, wanted) > 0 ? wanted : kHandshakeRevisions.back();
  result["serverInfo"] = server_info();
  reply(request, std::move(result));
}

void Session::start_call(const Request& request) {
  std::vector<std::string_view> names;
  for (const Json& tool : parts_.tools) names.push_back(text_of(member(tool, "name")));
  if (const std::string_view name = text_of(member(request.params, "name"));
      std::ranges::count(names, name) == 0) {
    return refuse(request.id, kInvalidParams,
                  fmt::format("there is no tool {}. {}", quote(name), suggest(name, names)));
  }
  if (const Json& given = member(request.params, "arguments");
      !given.is_null() && !given.is_object())
    return refuse(request.id, kInvalidParams, "arguments must be an object.");
  const std::int64_t number = ++calls_;
  const bool is_new = [&] {
    const MutexLock lock(mutex_);
    return awaited_.emplace(to_json(request.id), number).second;
  }();
  if (!is_new) return refuse(request.id, kInvalidRequest, "a call with this id is under way.");
  if (parts_.start([this, request, number] { run_call(request, number); })) return;
  end_call(request, number,
           fail(ErrorKind::Overloaded, "too many calls are under way. Wait for their answers."));
}

void Session::run_call(const Request& request, std::int64_t number) {
  if (!is_awaited(request, number)) return;
  Result<std::string> outcome;
  try {
    outcome =
        parts_.call(text_of(member(request.params, "name")), member(request.params, "arguments"));
  } catch (const std::exception& error) {  // the client would otherwise wait for ever
    outcome = fail(ErrorKind::Internal, "internal error: {}", error.what());
  }
  end_call(request, number, outcome);
}

bool Session::is_awaited(const Request& request, std::int64_t number) {
  const MutexLock lock(mutex_);
  const auto found = awaited_.find(to_json(request.id));
  return found != awaited_.end() && found->second == number;
}

void Session::end_call(const Request& request, std::int64_t number,
                       const Result<std::string>& outcome) {
  {
    const MutexLock lock(mutex_);
    const auto found = awaited_.find(to_json(request.id));
    if (found == awaited_.end() || found->second != number) return;
    awaited_.erase(found);
  }
  boost::json::object result = {{"isError", !outcome}};
  result["content"].emplace_array().emplace_back(boost::json::object{
      {"type", "text"}, {"text", outcome ? *outcome : outcome.error().message}});
  reply(request, std::move(result));
}

void Session::reply(const Request& request, boost::json::object result) {
  if (request.names_its_revision) {
    result["resultType"] = "complete";
    result["_meta"].emplace_object()["io.modelcontextprotocol/serverInfo"] = server_info();
  }
  send(request.id, "result", std::move(result));
}

void Session::refuse(const Json& id, int code, std::string_view message, const Json& data) {
  boost::json::object error = {{"code", code}, {"message", message}};
  if (!data.is_null()) error["data"] = data;
  send(id, "error", std::move(error));
}

void Session::send(const Json& id, std::string_view key, boost::json::object content) {
  const std::string line =
      to_json(boost::json::object{{"jsonrpc", "2.0"}, {"id", id}, {key, std::move(content)}}) +
      '\n';
  const MutexLock lock(sending_);
  parts_.send(line);
}

}  // namespace rayscope::mcp
