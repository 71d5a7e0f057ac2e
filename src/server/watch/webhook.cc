#include "server/watch/webhook.h"

#include "base/system.h"
#include "base/text.h"

namespace rayscope {
namespace {

constexpr Millis kPostTime = 10s;
constexpr std::size_t kMaxReceiptBytes = 1U << 20U;
constexpr std::size_t kMaxCertificatesBytes = 8U << 20U;

}  // namespace

Result<Webhook> Webhook::at(std::string_view url) {
  const Result<Url> parsed = parse_url(url);
  if (!parsed) return invalid("RAYSCOPE_NOTIFY is not a URL such as https://HOST/PATH");
  Webhook webhook;
  webhook.url_ = *parsed;
  if (!parsed->is_secure) return webhook;
  const std::optional<std::string> file = env("SSL_CERT_FILE");
  TRY_ASSIGN(const std::string pem, file ? read_file(*file, kMaxCertificatesBytes)
                                         : Result<std::string>(system_certificates()));
  const Result<TrustStore> trust = parse_trust_store(pem);
  if (!trust)
    return invalid("RAYSCOPE_NOTIFY needs CA certificates, and none were found. Set SSL_CERT_FILE");
  webhook.options_.trust = *trust;
  return webhook;
}

Status Webhook::post(std::string body) const {
  HttpRequest request{"POST", url_.target, {{"Content-Type", "application/json"}}, std::move(body)};
  if (!url_.credentials.empty())
    request.headers.emplace_back("Authorization", "Basic " + to_base64(url_.credentials));
  const auto reply = http_fetch(url_.server, request, after(kPostTime), kMaxReceiptBytes, options_);
  if (!reply)
    return fail(ErrorKind::Unavailable, "{} did not answer ({})", url_.authority,
                reply.error().message);
  if (reply->status / 100 == 2) return {};
  const bool may_pass = reply->status >= 500 || reply->status == 408 || reply->status == 429;
  return fail(may_pass ? ErrorKind::Unavailable : ErrorKind::InvalidArgument,
              "{} answered with status {}", url_.authority, reply->status);
}

std::string Webhook::fingerprint() const {
  return fmt::format("{:04x}", stable_hash(url_.authority + url_.target) & 0xffffU);
}

}  // namespace rayscope
