#pragma once

#include <functional>
#include <memory>
#include <string>

#include "net/socket.h"

struct ssl_ctx_st;
struct ssl_st;

// The client's side of TLS 1.2 and later. The peer is always verified.
namespace rayscope {

// Certificate authorities. Safe to use from any thread.
class TlsTrust {
 public:
  // Fails if `pem` holds no certificate.
  static Result<TlsTrust> from_pem(std::string_view pem);

 private:
  friend class TlsConnection;
  std::shared_ptr<ssl_ctx_st> context_;
};

// The bundle of this image, wherever its distribution keeps it. Empty if it has none.
std::string system_certificates();

class TlsConnection {
 public:
  static Result<TlsConnection> open(const Address& server, const TlsTrust& trust,
                                    Deadline deadline);

  // Returns 0 once the peer has closed.
  Result<std::size_t> read_some(std::span<char> buffer, Deadline deadline);
  Status write_all(std::string_view data, Deadline deadline);

 private:
  explicit TlsConnection(Socket socket) : socket_(std::move(socket)) {}

  // Repeats an OpenSSL call, and carries its bytes, until it is done. 0 if the peer has closed.
  Result<int> complete(const std::function<int()>& call, Deadline deadline);

  Socket socket_;
  std::shared_ptr<ssl_st> session_;
};

}  // namespace rayscope
