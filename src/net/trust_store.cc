#include "net/trust_store.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include "base/system.h"

namespace rayscope {

Result<TrustStore> parse_trust_store(std::string_view pem) {
  // The machine's openssl.cnf may name modules, which a static binary cannot load.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
  TrustStore store(X509_STORE_new(), X509_STORE_free);
  const std::unique_ptr<BIO, decltype(&BIO_free)> text(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  int count = 0;
  while (X509* certificate =
             text ? PEM_read_bio_X509_AUX(text.get(), nullptr, nullptr, nullptr) : nullptr) {
    count += X509_STORE_add_cert(store.get(), certificate);
    X509_free(certificate);
  }
  ERR_clear_error();
  if (count == 0) return invalid("it holds no certificate in PEM form");
  return store;
}

std::string system_certificates() {
  constexpr std::size_t kMaxBundleBytes = 8U << 20U;
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (auto bundle = read_file(path, kMaxBundleBytes)) return *std::move(bundle);
  }
  return "";
}

}  // namespace rayscope
