#include "archive/objects/s3_bucket.h"

#include <absl/strings/ascii.h>

#include <thread>

#include "archive/objects/object_store.h"
#include "archive/objects/s3_errors.h"
#include "aws/backoff.h"
#include "aws/credential_sources.h"
#include "aws/partition.h"
#include "aws/services.h"
#include "aws/signature.h"
#include "base/system.h"
#include "base/text.h"

namespace rayscope {
namespace {

constexpr int kAttemptsAtACall = 4;
constexpr Millis kFirstRetryPause = 200ms;
// It answers for the buckets of all regions, and other stores take it for their own.
constexpr const char* kFallbackRegion = "us-east-1";

// An instance's role means nothing to another vendor's store, which must not get its token.
Result<aws::Keys> find_keys_for_s3() {
  TRY_ASSIGN(std::string region, aws::configured_region());
  if (region.empty()) region = kFallbackRegion;
  const auto endpoint = aws::endpoint_of(aws::Service::S3, region);
  const std::string domain = fmt::format(".{}", aws::partition_of(region).domain);
  return aws::find_keys(region, endpoint && endpoint->server.host.ends_with(domain));
}

// A name with a dot would not match the store's wildcard certificate.
bool fits_in_host_name(std::string_view bucket) {
  return std::ranges::all_of(bucket, [](char letter) {
    return absl::ascii_islower(letter) || absl::ascii_isdigit(letter) || letter == '-';
  });
}

Error unreachable(const aws::Endpoint& endpoint, const Error& cause) {
  if (cause.kind == ErrorKind::Overloaded)
    return invalid("it is larger than {} bytes.", kMaxObjectBytes);
  if (cause.kind == ErrorKind::Unauthenticated) {
    return fail(ErrorKind::Unsupported, "{}: {}. AWS_CA_BUNDLE names the authorities to trust.",
                endpoint.authority, cause.message);
  }
  if (cause.kind == ErrorKind::InvalidArgument) return not_an_s3_reply();
  return fail(cause.kind == ErrorKind::Timeout ? ErrorKind::Timeout : ErrorKind::Unavailable,
              "no answer from {} ({}). Check the network{}.", endpoint.authority, cause.message,
              endpoint.is_configured ? ", and AWS_ENDPOINT_URL_S3" : "");
}

}  // namespace

S3Bucket::S3Bucket(std::string name) : name_(std::move(name)), credentials_(find_keys_for_s3) {}

Result<HttpResponse> S3Bucket::call(const S3Call& call, Deadline deadline) {
  Millis longest_pause = kFirstRetryPause;
  for (int attempts = 1;; ++attempts, longest_pause *= 2) {
    auto reply = attempt(call, deadline);
    if (reply) return reply;
    if (reply.error().kind == ErrorKind::Unauthenticated) credentials_.refresh_soon();
    const bool tries_again = reply.error().kind == ErrorKind::Unavailable &&
                             attempts < kAttemptsAtACall && after(2 * longest_pause) < deadline;
    if (!tries_again) return reply;
    std::this_thread::sleep_for(aws::jittered(longest_pause));
  }
}

Result<HttpResponse> S3Bucket::attempt(const S3Call& call, Deadline deadline) {
  TRY_ASSIGN(const aws::Keys keys, credentials_.keys());
  TRY_ASSIGN(Location location, known_location(keys));
  TRY_ASSIGN(HttpResponse reply, send(call, location, keys, deadline));
  if (reply.status / 100 == 2) return reply;

  std::string region = region_after(reply, location, keys, deadline);
  if (!region.empty() && region != location.region) {
    TRY_ASSIGN(location, location_in(std::move(region)));
    TRY_ASSIGN(reply, send(call, location, keys, deadline));
    const MutexLock lock(mutex_);
    location_ = location;
  }
  if (reply.status / 100 == 2) return reply;
  return explain_refusal(reply,
                         {name_, location.endpoint.authority, call.operation.permission, keys});
}

std::string S3Bucket::region_after(const HttpResponse& refusal, const Location& location,
                                   const aws::Keys& keys, Deadline deadline) const {
  std::string region = region_named_in(refusal);
  if (!region.empty() || !points_to_another_region(refusal)) return region;
  // The reply to HeadBucket names the region even when it is a refusal.
  const auto reply = send({.operation = {.method = "HEAD"}}, location, keys, deadline);
  return reply ? region_named_in(*reply) : "";
}

Result<S3Bucket::Location> S3Bucket::known_location(const aws::Keys& keys) {
  if (const MutexLock lock(mutex_); location_) return *location_;
  TRY_ASSIGN(const std::string region, aws::configured_region());
  TRY_ASSIGN(Location location, location_in(region.empty() ? kFallbackRegion : region));
  // An instance may have a route to its own region alone. Elsewhere, asking would take seconds.
  if (region.empty() && keys.are_from_instance && !location.endpoint.is_configured) {
    if (const auto own_region = aws::default_region()) {
      TRY_ASSIGN(location, location_in(*own_region));
    }
  }
  const MutexLock lock(mutex_);
  if (!location_) location_ = std::move(location);
  return *location_;
}

Result<S3Bucket::Location> S3Bucket::location_in(std::string region) const {
  TRY_ASSIGN(aws::Endpoint endpoint, aws::endpoint_of(aws::Service::S3, region));
  TRY_ASSIGN(const bool is_in_host,
             flag_setting("RAYSCOPE_S3_VIRTUAL_HOSTS",
                          !endpoint.is_configured && fits_in_host_name(name_)));
  if (endpoint.target.ends_with('/')) endpoint.target.pop_back();
  if (is_in_host) {
    endpoint.server.host.insert(0, name_ + '.');
    endpoint.authority.insert(0, name_ + '.');
  } else {
    endpoint.target += '/' + name_;
  }
  return Location{std::move(region), std::move(endpoint)};
}

// The signature covers the body, so the store refuses a body that has changed.
Result<HttpResponse> S3Bucket::send(const S3Call& call, const Location& location,
                                    const aws::Keys& keys, Deadline deadline) const {
  std::string path = location.endpoint.target;
  if (path.empty() || !call.key.empty()) path += '/' + aws::encode_path(call.key);
  HttpRequest request{std::string(call.operation.method), make_target(path, call.query),
                      call.headers, std::string(call.body)};
  TRY(aws::sign(request, keys, {location.endpoint.authority, location.region, "s3"}));
  auto reply = location.endpoint.fetch(
      request, deadline, {.may_use_proxy = true, .connections = connections_}, kMaxObjectBytes);
  if (reply) return reply;
  return unreachable(location.endpoint, reply.error());
}

}  // namespace rayscope
