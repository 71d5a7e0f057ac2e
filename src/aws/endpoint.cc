#include "aws/endpoint.h"

#include "base/mutex.h"
#include "base/system.h"
#include "base/text.h"

namespace rayscope::aws {
namespace {

constexpr std::size_t kMaxBundleBytes = 8U << 20U;
constexpr const char* kAmazonRoots =
#include "amazon_roots.inc"
    ;

Result<TrustStore> load_trust() {
  for (const char* variable : {"AWS_CA_BUNDLE", "SSL_CERT_FILE"}) {
    const auto path = env(variable);
    if (!path) continue;
    const auto pem = read_file(*path, kMaxBundleBytes);
    const auto trust = pem ? parse_trust_store(*pem) : pem.error();
    if (trust) return *trust;
    return fail(ErrorKind::Unauthenticated, "{} names {}: {}", variable, *path,
                trust.error().message);
  }
  if (auto trust = parse_trust_store(kAmazonRoots + system_certificates())) return trust;
  return Error{ErrorKind::Unauthenticated, "no CA certificates were found. Set AWS_CA_BUNDLE."};
}

Mutex trust_mutex;
TrustStore loaded_trust ABSL_GUARDED_BY(trust_mutex);

// A failure is not remembered, so a bundle that appears later is found.
Result<TrustStore> shared_trust() {
  if (const MutexLock lock(trust_mutex); loaded_trust) return loaded_trust;
  TRY_ASSIGN(TrustStore trust, load_trust());
  const MutexLock lock(trust_mutex);
  loaded_trust = trust;
  return trust;
}

}  // namespace

Result<Endpoint> Endpoint::parse(std::string_view url) {
  TRY_ASSIGN(Url parsed, parse_url(url));
  if (!parsed.credentials.empty())
    return invalid("the URL of {} must not have a user's name", parsed.authority);
  return Endpoint{std::move(parsed)};
}

Result<HttpResponse> Endpoint::fetch(const HttpRequest& request, Deadline deadline,
                                     FetchOptions options, std::size_t max_body) const {
  if (is_secure) {
    TRY_ASSIGN(options.trust, shared_trust());
  }
  return http_fetch(server, request, deadline, max_body, options);
}

}  // namespace rayscope::aws
