#include "cloudwatch/aws/protocol.h"

#include <array>

#include "base/json.h"
#include "base/system.h"
#include "base/text.h"
#include "cloudwatch/aws/endpoint.h"

namespace rayscope::cloudwatch {
namespace {

constexpr Millis kCallTime = 20s;
constexpr std::size_t kMaxMessageBytes = 400;

struct ServiceSpec {
  std::string_view name;
  const char* url_variable;
  std::string_view json_version;  // empty for the Query protocol
  std::string_view api;
};

// In the order of Service.
constexpr std::array<ServiceSpec, 5> kServices{{
    {"logs", "AWS_ENDPOINT_URL_CLOUDWATCH_LOGS", "1.1", "Logs_20140328"},
    {"monitoring", "AWS_ENDPOINT_URL_CLOUDWATCH", "1.0", "GraniteServiceVersion20100801"},
    {"ssm", "AWS_ENDPOINT_URL_SSM", "1.1", "AmazonSSM"},
    {"iam", "AWS_ENDPOINT_URL_IAM", "", "2010-05-08"},
    {"sts", "AWS_ENDPOINT_URL_STS", "", "2011-06-15"},
}};

// IAM has one home in each partition.
std::string signing_region(Service service, const std::string& region) {
  if (service != Service::Iam) return region;
  if (partition_of(region) == "aws") return "us-east-1";
  return partition_of(region) == "aws-cn" ? "cn-north-1" : "us-gov-west-1";
}

Result<Endpoint> endpoint_of(const ServiceSpec& spec, const std::string& region) {
  for (const char* variable : {spec.url_variable, "AWS_ENDPOINT_URL"}) {
    const auto url = env(variable);
    if (!url) continue;
    auto endpoint = Endpoint::parse(*url);
    if (endpoint) return endpoint;
    return fail(ErrorKind::Unsupported, "{}: {}", variable, endpoint.error().message);
  }
  const std::string_view partition = partition_of(region);
  if (spec.name == "iam" && partition != "aws-cn") {
    return Endpoint::parse(partition == "aws" ? "https://iam.amazonaws.com"
                                              : "https://iam.us-gov.amazonaws.com");
  }
  return Endpoint::parse(fmt::format("https://{}.{}.amazonaws.com{}", spec.name, region,
                                     partition == "aws-cn" ? ".cn" : ""));
}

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
  const ServiceSpec& spec = kServices.at(static_cast<std::size_t>(call.service));
  const std::string home = signing_region(call.service, region);
  TRY_ASSIGN(const Endpoint endpoint, endpoint_of(spec, home));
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
