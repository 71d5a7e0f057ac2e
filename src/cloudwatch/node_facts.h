#pragma once

#include "net/http/http.h"

namespace rayscope::cloudwatch {

// The placeholders that stand for this node, with their values. May ask EC2's metadata service.
Fields node_facts(const std::string& ip);

}  // namespace rayscope::cloudwatch
