#include "aws/signature.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/md5.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "base/text.h"

namespace rayscope::aws {
namespace {

// The machine's openssl.cnf may name modules, which a static binary cannot load.
void start_openssl() {
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
}

const unsigned char* unsigned_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string sha256_hex(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(unsigned_bytes(text), text.size(), digest.data());
  return to_hex(std::string(digest.begin(), digest.end()));
}

std::string hmac_sha256(std::string_view key, std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), unsigned_bytes(text), text.size(),
       digest.data(), nullptr);
  return {digest.begin(), digest.end()};
}

// As 20260131T083015Z.
std::string signing_time() {
  const std::time_t now = std::time(nullptr);
  std::tm fields{};
  std::array<char, 32> text{};
  return {text.data(),
          std::strftime(text.data(), text.size(), "%Y%m%dT%H%M%SZ", gmtime_r(&now, &fields))};
}

std::string canonical_query(Fields query) {
  for (auto& [name, value] : query) {
    name = percent_encode(name);
    value = percent_encode(value);
  }
  std::ranges::sort(query);
  std::vector<std::string> pairs;
  for (const auto& [name, value] : query) pairs.push_back(name + '=' + value);
  return join(pairs, "&");
}

}  // namespace

std::string content_md5(std::string_view body) {
  start_openssl();
  std::array<unsigned char, MD5_DIGEST_LENGTH> digest{};
  EVP_Digest(body.data(), body.size(), digest.data(), nullptr, EVP_md5(), nullptr);
  return to_base64(std::string(digest.begin(), digest.end()));
}

std::string encode_path(std::string_view path) {
  return replace_all(percent_encode(path), "%2F", "/");
}

Status sign(HttpRequest& request, const Keys& keys, const SigningScope& scope) {
  start_openssl();
  const bool is_s3 = scope.service == "s3";
  const std::string time = signing_time();
  const std::string body_hash = sha256_hex(request.body);
  request.headers.emplace_back("Host", scope.authority);
  request.headers.emplace_back("X-Amz-Date", time);
  if (is_s3) request.headers.emplace_back("X-Amz-Content-SHA256", body_hash);
  if (!keys.token.empty()) request.headers.emplace_back("X-Amz-Security-Token", keys.token);

  Fields headers;
  for (const auto& [name, value] : request.headers) headers.emplace_back(to_lower(name), value);
  std::ranges::sort(headers);
  std::string header_lines;
  for (const auto& [name, value] : headers) header_lines += name + ':' + value + '\n';
  const std::string header_names = join(std::views::keys(headers), ";");

  TRY_ASSIGN(RequestTarget target, parse_target(request.target));
  const std::string path = request.target.substr(0, request.target.find('?'));
  // Every service but S3 escapes the path a second time.
  const std::string canonical_request =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}", request.method, is_s3 ? path : encode_path(path),
                  canonical_query(std::move(target.query)), header_lines, header_names, body_hash);

  const std::string credential_scope =
      fmt::format("{}/{}/{}/aws4_request", time.substr(0, 8), scope.region, scope.service);
  std::string key = "AWS4" + keys.secret;
  for (const std::string_view part : split(credential_scope, '/')) key = hmac_sha256(key, part);
  const std::string signature =
      to_hex(hmac_sha256(key, fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, credential_scope,
                                          sha256_hex(canonical_request))));
  request.headers.emplace_back(
      "Authorization",
      fmt::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}", keys.id,
                  credential_scope, header_names, signature));
  return {};
}

}  // namespace rayscope::aws
