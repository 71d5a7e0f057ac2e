#include "archive/objects/s3_errors.h"

#include <absl/strings/ascii.h>

#include "aws/protocol.h"
#include "base/text.h"

namespace rayscope {
namespace {

constexpr std::size_t kLongestStoreMessage = 300;
constexpr std::size_t kLongestRegion = 64;

// One printable line. A store may quote the request, with its session token.
std::string safe_to_show(std::string text, const aws::Keys& keys) {
  for (const std::string* secret : {&keys.token, &keys.secret}) {
    if (!secret->empty()) text = replace_all(text, *secret, "[hidden]");
  }
  text.resize(std::min(text.size(), kLongestStoreMessage));
  text = escape_characters(text, [](char32_t) { return std::string(" "); });
  return std::string(trim(text.substr(0, text.find_last_not_of(". ") + 1)));
}

bool is_one_of(std::string_view code, std::initializer_list<std::string_view> codes) {
  return std::ranges::find(codes, code) != codes.end();
}

std::optional<Error> explain_credentials(std::string_view code, std::string_view authority) {
  const auto refused = [&](std::string_view why, std::string_view fix) {
    return fail(ErrorKind::Unauthenticated, "{} {} ({}). {}", authority, why, code, fix);
  };
  if (code == "InvalidAccessKeyId") {
    return refused("does not know the access key of these credentials",
                   "Check AWS_ACCESS_KEY_ID or the profile, and AWS_ENDPOINT_URL_S3.");
  }
  if (code == "SignatureDoesNotMatch") {
    return refused("refused the secret key of these credentials",
                   "Check AWS_SECRET_ACCESS_KEY or the profile.");
  }
  if (is_one_of(code, {"ExpiredToken", "InvalidToken", "TokenRefreshRequired"}))
    return refused("refused the session token of these credentials", "Get new credentials.");
  if (is_one_of(code, {"RequestTimeTooSkewed", "RequestExpired"}))
    return refused("finds this machine's clock too far from its own", "Set the clock.");
  return std::nullopt;
}

}  // namespace

Error explain_refusal(const HttpResponse& reply, const RefusedRequest& request) {
  const std::string code = aws::xml_text(reply.body, "Code");
  if (code == "NoSuchKey") return {ErrorKind::NotFound, "there is no such object."};
  if (code == "NoSuchBucket") {
    return fail(ErrorKind::Unsupported,
                "the bucket {} does not exist at {}. Check its name, or create it.",
                quote(request.bucket), request.authority);
  }
  if (auto error = explain_credentials(code, request.authority)) return *std::move(error);

  const std::string said =
      code.empty() ? fmt::format("HTTP {}", reply.status)
                   : safe_to_show(code + ": " + aws::xml_text(reply.body, "Message"), request.keys);
  if (reply.status == 401 || reply.status == 403) {
    return fail(ErrorKind::Unauthenticated, "{} denied access ({}). The credentials need {} there.",
                request.authority, said, request.permission);
  }
  const bool may_pass = (reply.status >= 500 && reply.status != 501) || reply.status == 429 ||
                        is_one_of(code, {"RequestTimeout", "OperationAborted"});
  if (may_pass) {
    return fail(ErrorKind::Unavailable, "{} is busy or failing ({}). Try again later.",
                request.authority, said);
  }
  if (!code.empty())
    return fail(ErrorKind::Unsupported, "{} refused the request ({}).", request.authority, said);
  return fail(ErrorKind::Unsupported,
              "{} does not answer as S3 does ({}). Check AWS_ENDPOINT_URL_S3.", request.authority,
              said);
}

std::string region_named_in(const HttpResponse& reply) {
  std::string region(find_field(reply.headers, "x-amz-bucket-region").value_or(""));
  if (region.empty()) region = aws::xml_text(reply.body, "Region");
  // It becomes a part of a host's name.
  const bool is_region =
      region.size() <= kLongestRegion && std::ranges::all_of(region, [](char letter) {
        return absl::ascii_isalnum(letter) || letter == '-';
      });
  return is_region ? region : "";
}

bool points_to_another_region(const HttpResponse& reply) {
  return is_one_of(aws::xml_text(reply.body, "Code"), {"PermanentRedirect", "TemporaryRedirect",
                                                       "IllegalLocationConstraintException"});
}

Error not_an_s3_reply() {
  return {ErrorKind::Unsupported,
          "the server does not answer as S3 does. Check AWS_ENDPOINT_URL_S3."};
}

}  // namespace rayscope
