#pragma once

#include <boost/json/object.hpp>
#include <memory>

#include "aws/credential_cache.h"
#include "aws/protocol.h"
#include "base/json.h"

namespace rayscope::cloudwatch {

using aws::Service;
using JsonObject = boost::json::object;
using JsonArray = boost::json::array;

// A client that makes signed calls to one region. Safe to use from any thread. Errors are those of
// aws::send().
class Aws {
 public:
  // A call that is throttled, or meets an outage, is made up to `attempts` times.
  Aws(std::string region, int attempts);

  const std::string& region() const { return region_; }

  Result<std::string> call(const aws::Call& call) const;
  Result<Json> call(Service service, std::string_view operation, const JsonObject& request) const;
  // Calls a paginated operation, and joins the arrays named `list` from all its pages.
  Result<JsonArray> list(Service service, std::string_view operation, JsonObject request,
                         std::string_view list) const;

 private:
  std::string region_;
  int attempts_;
  std::shared_ptr<aws::CredentialCache> credentials_;
};

template <typename T>
bool failed_as(const Result<T>& outcome, ErrorKind kind) {
  return !outcome && outcome.error().kind == kind;
}

// Treats NotFound as success.
template <typename T>
Status unless_missing(const Result<T>& outcome) {
  return outcome || failed_as(outcome, ErrorKind::NotFound) ? Status() : outcome.error();
}

}  // namespace rayscope::cloudwatch
