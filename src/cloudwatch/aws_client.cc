#include "cloudwatch/aws_client.h"

#include <thread>

#include "aws/backoff.h"
#include "aws/credential_sources.h"
#include "base/counters.h"

namespace rayscope::cloudwatch {
namespace {

constexpr int kMaxPages = 1000;

Counter calls("cloudwatch_calls", "Calls to AWS.");
Counter failed_calls("cloudwatch_calls_failed", "Calls to AWS that failed, or had no credentials.");
Counter throttled_calls("cloudwatch_calls_throttled", "Calls that AWS throttled.");

}  // namespace

Aws::Aws(std::string region, int attempts)
    : region_(std::move(region)),
      attempts_(attempts),
      credentials_(std::make_shared<aws::CredentialCache>(
          [region = region_] { return aws::find_keys(region, true); })) {}

Result<std::string> Aws::call(const aws::Call& call) const {
  aws::Backoff backoff;
  for (int attempt = 1;; ++attempt) {
    const Result<aws::Keys> keys = credentials_->keys();
    auto reply = keys ? aws::send(call, region_, &*keys) : keys.error();
    calls.add();
    if (reply || failed_as(reply, ErrorKind::NotFound)) return reply;
    failed_calls.add();
    const ErrorKind kind = reply.error().kind;
    if (kind == ErrorKind::Overloaded) throttled_calls.add();
    if (kind == ErrorKind::Unauthenticated) credentials_->refresh_soon();
    const bool is_transient = kind == ErrorKind::Overloaded || kind == ErrorKind::Unavailable;
    if (!is_transient || attempt >= attempts_) return reply;
    std::this_thread::sleep_for(backoff.next());
  }
}

Result<Json> Aws::call(Service service, std::string_view operation,
                       const JsonObject& request) const {
  TRY_ASSIGN(const std::string body, call({service, operation, to_json(request)}));
  auto reply = parse_json(body.empty() ? "{}" : body);
  if (reply) return reply;
  return fail(ErrorKind::Unavailable, "the reply to {} is {}", operation, reply.error().message);
}

Result<JsonArray> Aws::list(Service service, std::string_view operation, JsonObject request,
                            std::string_view list) const {
  const std::string_view token_key = service == Service::Logs ? "nextToken" : "NextToken";
  JsonArray all;
  for (int page = 0; page < kMaxPages; ++page) {
    TRY_ASSIGN(const Json reply, call(service, operation, request));
    for (const Json& element : elements(member(reply, list))) all.push_back(element);
    if (text_of(member(reply, token_key)).empty()) return all;
    request[token_key] = member(reply, token_key);
  }
  return fail(ErrorKind::Overloaded, "{} has more than {} pages", operation, kMaxPages);
}

}  // namespace rayscope::cloudwatch
