#include "cloudwatch/aws/signing.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <array>
#include <ctime>
#include <map>

#include "base/text.h"

namespace rayscope::cloudwatch {
namespace {

using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string sha256_hex(std::string_view text) {
  Digest digest{};
  SHA256(bytes_of(text), text.size(), digest.data());
  return to_hex(std::string(digest.begin(), digest.end()));
}

std::string hmac(std::string_view key, std::string_view text) {
  Digest digest{};
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes_of(text), text.size(),
       digest.data(), nullptr);
  return {digest.begin(), digest.end()};
}

std::string compact_time(std::int64_t unix_ms) {
  const std::time_t seconds = unix_ms / 1000;
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y%m%dT%H%M%SZ", &parts)};
}

}  // namespace

void sign(HttpRequest& request, const Keys& keys, std::string_view region, std::string_view service,
          std::int64_t now_ms) {
  const std::string time = compact_time(now_ms);
  request.headers.emplace_back("X-Amz-Date", time);
  if (!keys.token.empty()) request.headers.emplace_back("X-Amz-Security-Token", keys.token);

  std::map<std::string, std::string_view> sorted;
  for (const auto& [name, value] : request.headers) sorted[to_lower(name)] = trim(value);
  std::string lines;
  std::vector<std::string_view> names;
  for (const auto& [name, value] : sorted) {
    lines += fmt::format("{}:{}\n", name, value);
    names.push_back(name);
  }
  const std::string signed_names = join(names, ";");
  const std::string path = replace_all(percent_encode(request.target), "%2F", "/");
  const std::string canonical = fmt::format("{}\n{}\n\n{}\n{}\n{}", request.method, path, lines,
                                            signed_names, sha256_hex(request.body));

  const std::string scope =
      fmt::format("{}/{}/{}/aws4_request", time.substr(0, 8), region, service);
  std::string key = "AWS4" + keys.secret;
  for (const std::string_view part : split(scope, '/')) key = hmac(key, part);
  const std::string signature =
      hmac(key, fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, scope, sha256_hex(canonical)));
  request.headers.emplace_back(
      "Authorization",
      fmt::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}", keys.id,
                  scope, signed_names, to_hex(signature)));
}

}  // namespace rayscope::cloudwatch
