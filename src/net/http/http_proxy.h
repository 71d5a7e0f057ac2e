#pragma once

#include "base/clock.h"
#include "net/address.h"
#include "net/http/http.h"

namespace rayscope {

struct ProxyLimits {
  Millis connect_time = 5s;
  Millis idle_time = 10min;  // how long the upstream may send nothing; not applied to WebSockets
  Millis write_stall = 30s;
};

// Sends `request` to `upstream`, and returns a response that passes the answer on as it comes, in
// constant memory. After an accepted upgrade, as to a WebSocket, bytes pass both ways.
// Fails if nothing could be sent. An upstream that ends without an answer gives a 502.
Result<HttpResponse> proxy_request(const Address& upstream, const HttpRequest& request,
                                   ProxyLimits limits = {});

// Accepts a WebSocket at once, and later connects it to an upstream that may not exist yet.
// `find_upstream` may wait for as long as the client stays. If it gives no address, the client gets
// a normal close frame. If it fails, the connection is dropped, so the client sees an error.
using UpstreamFinder = std::function<Result<std::optional<Address>>(const Socket& client)>;
Result<HttpResponse> accept_websocket(const HttpRequest& request, UpstreamFinder find_upstream,
                                      ProxyLimits limits = {});

}  // namespace rayscope
