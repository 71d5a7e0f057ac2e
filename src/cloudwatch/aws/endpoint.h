#pragma once

#include <string>
#include <string_view>

#include "base/clock.h"
#include "net/address.h"
#include "net/http/http.h"

namespace rayscope::cloudwatch {

struct Endpoint {
  bool is_secure = true;
  Address server;
  std::string authority;  // for the Host header
  std::string target;

  static Result<Endpoint> parse(std::string_view url);

  HttpRequest request(std::string method) const;
  // Trusts AWS_CA_BUNDLE or SSL_CERT_FILE alone, else the image's authorities and Amazon's.
  Result<HttpResponse> fetch(const HttpRequest& request, Deadline deadline) const;
};

}  // namespace rayscope::cloudwatch
