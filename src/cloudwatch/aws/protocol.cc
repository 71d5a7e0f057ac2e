#include "cloudwatch/aws/protocol.h"

#include "base/json.h"
#include "base/text.h"

namespace rayscope::cloudwatch {
namespace {

constexpr Millis kCallTime = 20s;
constexpr std::size_t kMaxMessageBytes = 400;

void encode(const Call& call, const ServiceSpec& spec, HttpRequest& request) {
  if (spec.json_version.empty()) {
    request.headers.emplace_back("Content-Type", "application/x-www-form-urlencoded");
    const std::string action = fmt::format("?Action={}&Version={}", call.operation, spec.api);
    request.body = make_target(action, call.form).substr(1);
    return;
  }
  request.headers.emplace_back("Content-Type",
                               fmt::format("application/x-amz-json-{}", spec.json_version));
  request.headers.emplace_back("X-Amz-Target", fmt::format("{}.{}", spec.api, call.operation));
  if (call.service == Service::Monitoring)
    request.headers.emplace_back("x-amzn-query-mode", "true");
  request.body = call.json;
}

struct Refusal {
  std::string code;
  std::string message;
};

Refusal read_refusal(const HttpResponse& reply) {
  Refusal refusal{xml_text(reply.body, "Code"), xml_text(reply.body, "Message")};
  if (const auto json = parse_json(reply.body)) {
    const std::string_view type = text_of(member(*json, "__type"));
    refusal.code = type.substr(type.find('#') + 1);
    refusal.message = text_of(member(*json, "message"));
    refusal.message += text_of(member(*json, "Message"));
  }
  if (const auto old_code = find_field(reply.headers, "x-amzn-query-error")) {
    refusal.code = old_code->substr(0, old_code->find(';'));
  }
  return refusal;
}

ErrorKind kind_of(int status, std::string_view code) {
  const auto is = [&](std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](auto part) { return code.find(part) != code.npos; });
  };
  if (status == 429 || is({"Throttl", "TooMany", "RequestLimitExceeded"})) {
    return ErrorKind::Overloaded;
  }
  if (status >= 500 || is({"OperationAborted", "Conflict", "RequestTimeout"})) {
    return ErrorKind::Unavailable;
  }
  if (is({"NotFound", "NoSuchEntity"})) return ErrorKind::NotFound;
  if (status == 401 || status == 403 ||
      is({"AccessDenied", "Token", "Signature", "Unrecognized"})) {
    return ErrorKind::Unauthenticated;
  }
  if (status == 413 || is({"InvalidParameter", "MissingParameter", "Validation"})) {
    return ErrorKind::InvalidArgument;
  }
  return ErrorKind::Internal;
}

// AWS quotes the whole request, with its token, when it refuses a signature.
std::string without_secrets(std::string message, const Call& call, const Keys* keys) {
  const auto hide = [&](std::string_view secret) {
    if (!secret.empty()) message = replace_all(message, secret, "[hidden]");
  };
  hide(find_field(call.form, "WebIdentityToken").value_or(""));
  if (keys != nullptr) {
    for (const std::string* secret : {&keys->token, &keys->secret, &keys->id}) hide(*secret);
  }
  return valid_utf8(message.substr(0, std::min(message.find('\n'), kMaxMessageBytes)));
}

}  // namespace

Result<std::string> send(const Call& call, const std::string& region, const Keys* keys) {
  const ServiceSpec& spec = spec_of(call.service);
  const std::string home = signing_region(call.service, region);
  TRY_ASSIGN(const Endpoint endpoint, endpoint_of(call.service, region));
  HttpRequest request = endpoint.request("POST");
  encode(call, spec, request);
  if (keys != nullptr) sign(request, *keys, home, spec.name, unix_ms());

  auto reply = endpoint.fetch(request, after(kCallTime));
  if (!reply) {
    const bool is_untrusted = reply.error().kind == ErrorKind::Unauthenticated;
    return fail(is_untrusted ? ErrorKind::Unauthenticated : ErrorKind::Unavailable,
                "{} did not reach {}: {}", call.operation, endpoint.authority,
                reply.error().message);
  }
  if (reply->status / 100 == 2) return std::move(reply->body);
  const Refusal refusal = read_refusal(*reply);
  if (refusal.code.find("AlreadyExists") != std::string::npos) return std::string();
  const std::string cause = fmt::format("{} {}", refusal.code, refusal.message);
  return fail(kind_of(reply->status, refusal.code), "{} got HTTP {}: {}", call.operation,
              reply->status, without_secrets(std::string(trim(cause)), call, keys));
}

std::string xml_text(std::string_view xml, std::string_view name) {
  const std::size_t tag = xml.find(fmt::format("<{}>", name));
  if (tag == std::string_view::npos) return "";
  xml.remove_prefix(tag + name.size() + 2);
  std::string text(trim(xml.substr(0, xml.find('<'))));
  for (const auto& [entity, character] :
       {std::pair{"&lt;", "<"}, {"&gt;", ">"}, {"&quot;", "\""}, {"&apos;", "'"}, {"&amp;", "&"}}) {
    text = replace_all(text, entity, character);
  }
  return text;
}

}  // namespace rayscope::cloudwatch
