#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>

#include "base/system.h"

namespace rayscope {
namespace {

constexpr std::size_t kRecordBytes = 16384;
constexpr std::size_t kMaxBundleBytes = 8U << 20U;

Error tls_error(const SSL* session) {
  if (const auto verdict = SSL_get_verify_result(session); verdict != X509_V_OK) {
    return fail(ErrorKind::Unauthenticated, "its certificate is not trusted ({})",
                X509_verify_cert_error_string(verdict));
  }
  const char* reason = ERR_reason_error_string(ERR_get_error());
  return fail(ErrorKind::Unavailable, "TLS failed ({})", reason != nullptr ? reason : "no reason");
}

}  // namespace

Result<TlsTrust> TlsTrust::from_pem(std::string_view pem) {
  // The image's openssl.cnf may name modules, which a static binary cannot load.
  OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
  TlsTrust trust;
  trust.context_.reset(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  SSL_CTX* context = trust.context_.get();
  if (context == nullptr) return Error{ErrorKind::Internal, "OpenSSL did not start"};
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);

  const std::unique_ptr<BIO, decltype(&BIO_free)> text(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  int count = 0;
  while (X509* certificate =
             text ? PEM_read_bio_X509_AUX(text.get(), nullptr, nullptr, nullptr) : nullptr) {
    count += X509_STORE_add_cert(SSL_CTX_get_cert_store(context), certificate);
    X509_free(certificate);
  }
  ERR_clear_error();
  if (count == 0) return invalid("it holds no certificate in PEM form");
  return trust;
}

std::string system_certificates() {
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (auto bundle = read_file(path, kMaxBundleBytes)) return *std::move(bundle);
  }
  return "";
}

Result<TlsConnection> TlsConnection::open(const Address& server, const TlsTrust& trust,
                                          Deadline deadline) {
  TRY_ASSIGN(Socket socket, Socket::connect(server, deadline));
  TlsConnection connection(std::move(socket));
  connection.session_.reset(SSL_new(trust.context_.get()), SSL_free);
  SSL* session = connection.session_.get();
  if (session == nullptr) return Error{ErrorKind::Internal, "OpenSSL did not start"};
  // Through memory, so that Socket's limits hold and a closed peer raises no SIGPIPE.
  SSL_set_bio(session, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  const char* host = server.host.c_str();
  const bool is_named =
      is_ip_address(server.host)
          ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host) == 1
          : SSL_set1_host(session, host) == 1 && SSL_set_tlsext_host_name(session, host) == 1;
  if (!is_named) return tls_error(session);
  TRY_ASSIGN(const int done, connection.complete([=] { return SSL_connect(session); }, deadline));
  if (done == 0) return Error{ErrorKind::Unavailable, "the connection closed in the TLS handshake"};
  return connection;
}

Result<std::size_t> TlsConnection::read_some(std::span<char> buffer, Deadline deadline) {
  const auto read = [&] {
    return SSL_read(session_.get(), buffer.data(), static_cast<int>(buffer.size()));
  };
  TRY_ASSIGN(const int count, complete(read, deadline));
  return static_cast<std::size_t>(count);
}

Status TlsConnection::write_all(std::string_view data, Deadline deadline) {
  const auto write = [&] {
    return SSL_write(session_.get(), data.data(),
                     static_cast<int>(std::min(data.size(), kRecordBytes)));
  };
  while (!data.empty()) {
    TRY_ASSIGN(const int count, complete(write, deadline));
    if (count == 0) return Error{ErrorKind::Unavailable, "the connection closed mid-request"};
    data.remove_prefix(count);
  }
  return {};
}

Result<int> TlsConnection::complete(const std::function<int()>& call, Deadline deadline) {
  SSL* session = session_.get();
  std::array<char, kRecordBytes> buffer;
  while (Clock::now() < deadline) {
    ERR_clear_error();
    const int result = call();
    const int state = SSL_get_error(session, result);
    if (state == SSL_ERROR_ZERO_RETURN) return 0;
    if (result <= 0 && state != SSL_ERROR_WANT_READ) return tls_error(session);
    for (std::size_t count = 0;
         BIO_read_ex(SSL_get_wbio(session), buffer.data(), buffer.size(), &count) == 1;) {
      TRY(socket_.write_all({buffer.data(), count}, time_left(deadline)));
    }
    if (result > 0) return result;
    TRY_ASSIGN(const std::size_t count, socket_.read_some(buffer, deadline));
    if (count == 0) return 0;
    BIO_write(SSL_get_rbio(session), buffer.data(), static_cast<int>(count));
  }
  return Error{ErrorKind::Timeout, "timed out"};
}

}  // namespace rayscope
