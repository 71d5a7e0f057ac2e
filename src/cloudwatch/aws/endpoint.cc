#include "cloudwatch/aws/endpoint.h"

#include <mutex>

#include "base/system.h"
#include "base/text.h"
#include "net/http/http_client.h"
#include "net/tls.h"

namespace rayscope::cloudwatch {
namespace {

constexpr std::size_t kMaxReplyBytes = 8U << 20U;
constexpr std::size_t kMaxBundleBytes = 8U << 20U;
constexpr const char* kAmazonRoots =
#include "amazon_roots.inc"
    ;

Result<TlsTrust> load_trust() {
  for (const char* variable : {"AWS_CA_BUNDLE", "SSL_CERT_FILE"}) {
    const auto path = env(variable);
    if (!path) continue;
    const auto pem = read_file(*path, kMaxBundleBytes);
    const auto trust = pem ? TlsTrust::from_pem(*pem) : pem.error();
    if (trust) return *trust;
    return fail(ErrorKind::Unauthenticated, "{} names {}: {}", variable, *path,
                trust.error().message);
  }
  if (auto trust = TlsTrust::from_pem(kAmazonRoots + system_certificates())) return trust;
  return Error{ErrorKind::Unauthenticated, "no CA certificates were found. Set AWS_CA_BUNDLE."};
}

Result<TlsTrust> shared_trust() {
  static std::mutex mutex;
  static Result<TlsTrust> trust = Error{};
  const std::scoped_lock lock(mutex);
  if (!trust) trust = load_trust();
  return trust;
}

}  // namespace

Result<Endpoint> Endpoint::parse(std::string_view url) {
  std::string_view rest = trim(url);
  const bool is_secure = rest.starts_with("https://");
  if (is_secure || rest.starts_with("http://")) {
    rest.remove_prefix(rest.find("//") + 2);
    const std::string_view authority = rest.substr(0, rest.find('/'));
    const std::string_view target = rest.substr(authority.size());
    if (const auto server = parse_address(authority, is_secure ? 443 : 80)) {
      return Endpoint{is_secure, *server, std::string(authority),
                      std::string(target.empty() ? "/" : target)};
    }
  }
  return invalid("{} is not a URL such as https://HOST or http://HOST:PORT", quote(url));
}

HttpRequest Endpoint::request(std::string method) const {
  return {std::move(method), target, {{"Host", authority}}};
}

Result<HttpResponse> Endpoint::fetch(const HttpRequest& request, Deadline deadline) const {
  if (!is_secure) return http_fetch(server, request, deadline, kMaxReplyBytes);
  TRY_ASSIGN(const TlsTrust trust, shared_trust());
  return https_fetch(server, trust, request, deadline, kMaxReplyBytes);
}

}  // namespace rayscope::cloudwatch
