#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"

struct x509_store_st;

namespace rayscope {

// Parsed certificate authorities, which any number of requests and threads may share. libcurl
// could take the PEM text itself, but would parse it again for each request, which costs
// about 28 ms of CPU time for Debian's bundle.
using TrustStore = std::shared_ptr<x509_store_st>;

// Fails if `pem` holds no certificate.
Result<TrustStore> parse_trust_store(std::string_view pem);

// The machine's CA bundle as PEM, from wherever its distribution keeps it. Empty if it has none.
std::string system_certificates();

}  // namespace rayscope
