#include "aws/protocol.h"

#include <pugixml.hpp>

#include "aws/signature.h"
#include "base/json.h"
#include "base/text.h"

namespace rayscope::aws {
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

struct AwsError {
  std::string code;
  std::string message;
};

AwsError read_error(const HttpResponse& reply) {
  AwsError error{xml_text(reply.body, "Code"), xml_text(reply.body, "Message")};
  if (const auto json = parse_json(reply.body)) {
    const std::string_view type = text_of(member(*json, "__type"));
    error.code = type.substr(type.find('#') + 1);
    error.message = text_of(member(*json, "message"));
    error.message += text_of(member(*json, "Message"));
  }
  if (const auto query_code = find_field(reply.headers, "x-amzn-query-error")) {
    error.code = query_code->substr(0, query_code->find(';'));
  }
  return error;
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
  TRY_ASSIGN(const Endpoint endpoint, endpoint_of(call.service, region));
  HttpRequest request{"POST", endpoint.target};
  encode(call, spec, request);
  if (keys != nullptr) {
    TRY(sign(request, *keys,
             {endpoint.authority, signing_region(call.service, region), spec.name}));
  }

  auto reply = endpoint.fetch(request, after(kCallTime), {.may_use_proxy = true});
  if (!reply) {
    const bool is_untrusted = reply.error().kind == ErrorKind::Unauthenticated;
    return fail(is_untrusted ? ErrorKind::Unauthenticated : ErrorKind::Unavailable,
                "{} did not reach {}: {}", call.operation, endpoint.authority,
                reply.error().message);
  }
  if (reply->status / 100 == 2) return std::move(reply->body);
  const AwsError error = read_error(*reply);
  if (error.code.find("AlreadyExists") != std::string::npos) return std::string();
  const std::string cause = fmt::format("{} {}", error.code, error.message);
  return fail(kind_of(reply->status, error.code), "{} got HTTP {}: {}", call.operation,
              reply->status, without_secrets(std::string(trim(cause)), call, keys));
}

std::vector<std::string> xml_texts(std::string_view xml, std::string_view name) {
  pugi::xml_document document;
  if (!document.load_buffer(xml.data(), xml.size(), pugi::parse_default, pugi::encoding_utf8)) {
    return {};
  }
  std::vector<std::string> texts;
  document.find_node([&](const pugi::xml_node& node) {
    if (node.name() == name) texts.emplace_back(trim(node.child_value()));
    return false;  // visits every node
  });
  return texts;
}

std::string xml_text(std::string_view xml, std::string_view name) {
  const std::vector<std::string> texts = xml_texts(xml, name);
  return texts.empty() ? "" : texts.front();
}

}  // namespace rayscope::aws
