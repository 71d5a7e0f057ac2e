#pragma once

#include "aws/keys.h"
#include "aws/services.h"

// One attempt at one call, in AWS's JSON and Query protocols.
namespace rayscope::aws {

struct Call {
  Service service;
  std::string_view operation;
  std::string json;  // the request, for Logs, Monitoring and Ssm
  Fields form;       // for Iam and Sts
};

// Returns the body of the reply. Without `keys`, the call is not signed. An AlreadyExists error
// counts as success. Throttling gives Overloaded, and a 5xx status Unavailable. InvalidArgument
// means that AWS will never accept this request.
Result<std::string> send(const Call& call, const std::string& region, const Keys* keys);

// The text of each element called `name`, in document order. Empty if `xml` is not valid XML.
std::vector<std::string> xml_texts(std::string_view xml, std::string_view name);
// The first of those, or an empty string.
std::string xml_text(std::string_view xml, std::string_view name);

}  // namespace rayscope::aws
