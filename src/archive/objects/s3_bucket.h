#pragma once

#include "aws/credential_cache.h"
#include "aws/endpoint.h"

namespace rayscope {

struct S3Operation {
  std::string_view method;
  std::string_view permission;  // as in an IAM policy
};

inline constexpr S3Operation kGetObject{"GET", "s3:GetObject"};
inline constexpr S3Operation kPutObject{"PUT", "s3:PutObject"};
inline constexpr S3Operation kDeleteObject{"DELETE", "s3:DeleteObject"};
inline constexpr S3Operation kDeleteObjects{"POST", "s3:DeleteObject"};
inline constexpr S3Operation kListObjects{"GET", "s3:ListBucket"};

struct S3Call {
  S3Operation operation;
  std::string key;  // empty for the bucket itself
  Fields query;
  std::string_view body;
  Fields headers;
};

// Makes signed calls to one bucket. Safe to use from any thread.
class S3Bucket {
 public:
  explicit S3Bucket(std::string name);

  // Follows the bucket to its region, and tries again after a passing failure. A reply that is not
  // a success gives the error of explain_refusal().
  Result<HttpResponse> call(const S3Call& call, Deadline deadline);

 private:
  struct Location {
    std::string region;
    aws::Endpoint endpoint;  // its target is the bucket's path, with no slash at the end
  };

  Result<Location> location_in(std::string region) const;
  Result<Location> known_location(const aws::Keys& keys);
  Result<HttpResponse> attempt(const S3Call& call, Deadline deadline);
  Result<HttpResponse> send(const S3Call& call, const Location& location, const aws::Keys& keys,
                            Deadline deadline) const;
  std::string region_after(const HttpResponse& refusal, const Location& location,
                           const aws::Keys& keys, Deadline deadline) const;

  const std::string name_;
  const std::shared_ptr<KeptConnections> connections_ = keep_connections();
  aws::CredentialCache credentials_;
  Mutex mutex_;
  std::optional<Location> location_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rayscope
