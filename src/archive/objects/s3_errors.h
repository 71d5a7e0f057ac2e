#pragma once

#include "aws/keys.h"
#include "net/http/http.h"

// What a store's refusals mean, as the end of a sentence that begins "cannot read OBJECT: ".
namespace rayscope {

// What an error's message may say of the request.
struct RefusedRequest {
  std::string_view bucket;
  std::string_view authority;
  std::string_view permission;
  const aws::Keys& keys;
};

// NotFound is for a missing object alone. Unavailable means that another attempt may succeed, and
// Unauthenticated that the credentials were refused or lack a right. All else is Unsupported.
Error explain_refusal(const HttpResponse& reply, const RefusedRequest& request);

// Empty unless the reply names the bucket's region.
std::string region_named_in(const HttpResponse& reply);
// Whether the reply says that the bucket is in another region, which it may not name.
bool points_to_another_region(const HttpResponse& reply);

Error not_an_s3_reply();

}  // namespace rayscope
