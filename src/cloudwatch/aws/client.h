#pragma once

#include <boost/json/object.hpp>
#include <memory>

#include "base/json.h"
#include "cloudwatch/aws/credentials.h"
#include "cloudwatch/aws/protocol.h"

namespace rayscope::cloudwatch {

using JsonObject = boost::json::object;
using JsonArray = boost::json::array;

// Signed calls to one region. Safe to use from any thread. Errors are those of send().
class Aws {
 public:
  // A call that is throttled, or meets an outage, is made up to `attempts` times.
  Aws(std::string region, int attempts)
      : region_(std::move(region)),
        attempts_(attempts),
        credentials_(std::make_shared<CredentialChain>()) {}

  const std::string& region() const { return region_; }

  Result<std::string> call(const Call& call) const;
  Result<Json> call(Service service, std::string_view operation, const JsonObject& request) const;
  // The elements of the member `list`, from all pages.
  Result<JsonArray> list(Service service, std::string_view operation, JsonObject request,
                         std::string_view list) const;

 private:
  std::string region_;
  int attempts_;
  std::shared_ptr<CredentialChain> credentials_;
};

template <typename T>
bool failed_as(const Result<T>& outcome, ErrorKind kind) {
  return !outcome && outcome.error().kind == kind;
}

// For a removal, where what is not there is no fault.
template <typename T>
Status unless_missing(const Result<T>& outcome) {
  return outcome || failed_as(outcome, ErrorKind::NotFound) ? Status() : outcome.error();
}

}  // namespace rayscope::cloudwatch
