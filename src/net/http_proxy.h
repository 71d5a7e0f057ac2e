#pragma once

#include "base/clock.h"
#include "net/address.h"
#include "net/http.h"

namespace rayscope {

struct ProxyLimits {
  Millis connect_time = 5s;
  Millis silence = 10min;  // of the upstream server; a WebSocket may be silent for ever
  Millis write_stall = 30s;
};

// Sends `request` to `upstream`, and returns a response that passes the answer on as it comes, in
// constant memory. After an accepted upgrade, as to a WebSocket, bytes pass both ways.
// Fails if nothing could be sent. An upstream that ends without an answer gives a 502.
Result<HttpResponse> proxy_request(const Address& upstream, const HttpRequest& request,
                                   ProxyLimits limits = {});

}  // namespace rayscope
