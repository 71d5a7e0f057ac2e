#pragma once

#include "cloudwatch/aws/services.h"
#include "cloudwatch/aws/signing.h"

// One attempt at one call, in AWS's JSON and Query protocols.
namespace rayscope::cloudwatch {

struct Call {
  Service service;
  std::string_view operation;
  std::string json;  // the request, for Logs, Monitoring and Ssm
  Fields form;       // for Iam and Sts
};

// Returns the body of the reply; creating what exists is a success. Without `keys` the call is not
// signed. Throttling is Overloaded and a 5xx Unavailable. InvalidArgument means that AWS will never
// take this request.
Result<std::string> send(const Call& call, const std::string& region, const Keys* keys);

// The text of the first element of that name in a Query reply.
std::string xml_text(std::string_view xml, std::string_view name);

}  // namespace rayscope::cloudwatch
