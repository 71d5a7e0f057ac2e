#pragma once

#include <string>
#include <string_view>

#include "net/http/http_client.h"
#include "net/url.h"

namespace rayscope::aws {

// The URL of an AWS service, the instance metadata service or a container's credential service.
struct Endpoint : Url {
  static Result<Endpoint> parse(std::string_view url);

  // For HTTPS, this fills in `options.trust`. If AWS_CA_BUNDLE or SSL_CERT_FILE is set, only that
  // file is trusted. Otherwise the machine's authorities and Amazon's roots are.
  Result<HttpResponse> fetch(const HttpRequest& request, Deadline deadline,
                             FetchOptions options = {}, std::size_t max_body = 8U << 20U) const;

  bool is_configured = false;  // by the user, in place of AWS's own
};

}  // namespace rayscope::aws
