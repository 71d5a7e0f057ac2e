#pragma once

#include "net/http/http_client.h"
#include "net/url.h"

namespace rayscope {

// Posts JSON to one URL. Its errors never quote more of the URL than the host, as the rest is often
// the only secret that the receiver asks for.
class Webhook {
 public:
  static Result<Webhook> at(std::string_view url);

  // Fails with InvalidArgument if the receiver refuses the post for good.
  Status post(std::string body) const;
  // Tells webhooks apart without revealing them.
  std::string fingerprint() const;

 private:
  Url url_;
  FetchOptions options_{.may_use_proxy = true};
};

}  // namespace rayscope
