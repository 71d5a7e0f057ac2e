#pragma once

#include "aws/keys.h"
#include "net/http/http.h"

namespace rayscope::aws {

struct SigningScope {
  std::string_view authority;
  std::string_view region;
  std::string_view service;
};

// Adds the headers of Signature Version 4, which covers the body and all headers so far. libcurl
// can sign too, but it signs an escaped plus in a query as a space, and S3's page tokens have
// those.
Status sign(HttpRequest& request, const Keys& keys, const SigningScope& scope);

// The value of the header Content-MD5.
std::string content_md5(std::string_view body);

// Escapes all but the slashes.
std::string encode_path(std::string_view path);

}  // namespace rayscope::aws
