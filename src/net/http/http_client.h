#pragma once

#include <cstddef>

#include "base/clock.h"
#include "net/address.h"
#include "net/http/http.h"
#include "net/http/http_wire.h"

namespace rayscope {

class TlsTrust;

// One request on a connection of its own. Any status is a success; the caller judges it.
Result<HttpResponse> http_fetch(const Address& server, const HttpRequest& request,
                                Deadline deadline, std::size_t max_body = 512U << 20U);

// As http_fetch, over TLS. The server must show a certificate for its host that `trust` vouches
// for.
Result<HttpResponse> https_fetch(const Address& server, const TlsTrust& trust,
                                 const HttpRequest& request, Deadline deadline,
                                 std::size_t max_body);

// As http_fetch, but hands the body over as it arrives.
Status http_stream(const Address& server, const HttpRequest& request, const ResponseReader& reader);

}  // namespace rayscope
