#pragma once

#include <cstddef>
#include <memory>

#include "base/clock.h"
#include "net/address.h"
#include "net/http/http.h"
#include "net/trust_store.h"

// The HTTP client, on libcurl. Redirects are not followed. Any HTTP status counts as success, so
// the caller must check it.
namespace rayscope {

// Connections that stay open between requests. Any number of threads may share them.
class KeptConnections;
std::shared_ptr<KeptConnections> keep_connections();

// The defaults suit traffic inside a cluster: plain HTTP, and never through a proxy.
struct FetchOptions {
  // If set, the request uses HTTPS, and the server needs a certificate for its host name from one
  // of these authorities.
  TrustStore trust;
  // Whether to follow the environment's HTTPS_PROXY, ALL_PROXY and NO_PROXY. Plain HTTP and
  // loopback addresses never go through a proxy.
  bool may_use_proxy = false;
  // Without these, the request has a connection of its own.
  std::shared_ptr<KeptConnections> connections;
};

// Fails with Overloaded if the body is larger than `max_body`, and with Unauthenticated if the
// server's certificate is not trusted.
Result<HttpResponse> http_fetch(const Address& server, const HttpRequest& request,
                                Deadline deadline, std::size_t max_body = 512U << 20U,
                                const FetchOptions& options = {});

// An error from either callback cancels the request, and is returned.
struct ResponseReader {
  std::function<Status(HttpResponse head)> on_head;
  std::function<Status(std::string_view data)> on_body;
  // Called at the start and after each of the callbacks, so it can also act as an idle timeout.
  std::function<Deadline()> deadline;
};

// Like http_fetch, but hands the body over as it arrives.
Status http_stream(const Address& server, const HttpRequest& request, const ResponseReader& reader,
                   const FetchOptions& options = {});

}  // namespace rayscope
