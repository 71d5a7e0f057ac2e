#include "aws/metadata.h"

#include "base/system.h"
#include "base/text.h"

namespace rayscope::aws {
namespace {

constexpr Millis kMetadataCallTime = 2s;

std::string service_url() {
  const bool uses_ipv6 =
      equals_ignoring_case(env("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE").value_or(""), "IPv6");
  return env("AWS_EC2_METADATA_SERVICE_ENDPOINT")
      .value_or(uses_ipv6 ? "http://[fd00:ec2::254]" : "http://169.254.169.254");
}

}  // namespace

Result<InstanceMetadata> InstanceMetadata::open() {
  if (env_flag("AWS_EC2_METADATA_DISABLED")) {
    return Error{ErrorKind::Unsupported, "AWS_EC2_METADATA_DISABLED is set"};
  }
  InstanceMetadata session;
  TRY_ASSIGN(session.endpoint_, Endpoint::parse(service_url()));
  if (!session.endpoint_.target.ends_with('/')) session.endpoint_.target += '/';
  HttpRequest request{"PUT", session.endpoint_.target + "latest/api/token"};
  request.headers.emplace_back("X-aws-ec2-metadata-token-ttl-seconds", "300");
  // The reply has a hop limit, and may not reach a container. IMDSv1 works without a token.
  const auto reply = session.endpoint_.fetch(request, after(kMetadataCallTime));
  if (reply && reply->status == 200) {
    session.token_ = trim(reply->body);
  } else {
    TRY(session.get("instance-id"));
  }
  return session;
}

Result<std::string> InstanceMetadata::get(std::string_view path) const {
  HttpRequest request{.target = fmt::format("{}latest/meta-data/{}", endpoint_.target, path)};
  if (!token_.empty()) request.headers.emplace_back("X-aws-ec2-metadata-token", token_);
  const auto reply = endpoint_.fetch(request, after(kMetadataCallTime));
  if (reply && reply->status == 200) return std::string(trim(reply->body));
  return fail(ErrorKind::Unavailable, "the metadata service gave no {}: {}", path,
              reply ? fmt::format("HTTP {}", reply->status) : reply.error().message);
}

}  // namespace rayscope::aws
