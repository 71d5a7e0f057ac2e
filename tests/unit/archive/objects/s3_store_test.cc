// Replies that a real store does not give on demand. tests/archive has the tests on real stores.

#include <gmock/gmock.h>

#include <cstdlib>
#include <deque>

#include "archive/objects/object_store.h"
#include "aws/services.h"
#include "aws/signature.h"
#include "base/system.h"
#include "base/text.h"
#include "net/http/http_server.h"

namespace rayscope {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;
using testing::StartsWith;

HttpResponse s3_refusal(int status, std::string_view code, std::string_view more = "") {
  return {.status = status, .body = fmt::format("<Error><Code>{}</Code>{}</Error>", code, more)};
}

HttpResponse s3_page(std::string_view key, std::string_view next_token = "") {
  return {.body = fmt::format(
              "<ListBucketResult><Contents><Key>{}</Key><Size>7</Size><ETag>e</ETag>"
              "<LastModified>1970-01-01T00:01:00.000Z</LastModified></Contents>"
              "<IsTruncated>{}</IsTruncated><NextContinuationToken>{}</NextContinuationToken>"
              "</ListBucketResult>",
              key, !next_token.empty(), next_token)};
}

class S3Objects : public testing::Test {
 protected:
  S3Objects() {
    const std::string url = "http://" + server_.address().to_string();
    for (const char* name : {"AWS_REGION", "AWS_DEFAULT_REGION", "AWS_PROFILE",
                             "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "AWS_WEB_IDENTITY_TOKEN_FILE",
                             "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_EC2_METADATA_DISABLED",
                             "AWS_CONTAINER_CREDENTIALS_FULL_URI", "RAYSCOPE_S3_VIRTUAL_HOSTS"}) {
      set_variable(name, "");
    }
    set_variable("AWS_CONFIG_FILE", "/dev/null");
    set_variable("AWS_SHARED_CREDENTIALS_FILE", "/dev/null");
    set_variable("AWS_ENDPOINT_URL_S3", url);
    set_variable("AWS_EC2_METADATA_SERVICE_ENDPOINT", url);
    set_variable("AWS_ACCESS_KEY_ID", "id");
    set_variable("AWS_SECRET_ACCESS_KEY", "the-secret");
    set_variable("AWS_SESSION_TOKEN", "the-token");
  }

  ~S3Objects() override {
    for (const auto& [name, value] : variables_before_) {
      value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
    }
  }

  void set_variable(const char* name, const std::string& value) {
    variables_before_.emplace(name, env(name));
    setenv(name, value.c_str(), 1);
  }

  // The last reply is repeated.
  void will_reply(std::deque<HttpResponse> replies) {
    const MutexLock lock(mutex_);
    replies_ = std::move(replies);
    requests_.clear();
  }

  std::vector<HttpRequest> requests() {
    const MutexLock lock(mutex_);
    return requests_;
  }

  std::vector<std::string> request_lines() {
    std::vector<std::string> lines;
    for (const HttpRequest& request : requests())
      lines.push_back(request.method + ' ' + request.target);
    return lines;
  }

  Status put() const { return store->put("runs/a", "bytes", after(60s)); }

  const HttpResponse stored{.headers = {{"ETag", "e"}}};
  const Objects store = *open_object_store("s3://bucket/p");

 private:
  HttpResponse answer(const HttpRequest& request) {
    const MutexLock lock(mutex_);
    requests_.push_back(request);
    HttpResponse reply = replies_.front();
    if (replies_.size() > 1) replies_.pop_front();
    return reply;
  }

  std::map<std::string, std::optional<std::string>> variables_before_;
  Mutex mutex_;
  std::deque<HttpResponse> replies_ ABSL_GUARDED_BY(mutex_) = {{.status = 404}};
  std::vector<HttpRequest> requests_ ABSL_GUARDED_BY(mutex_);
  const HttpServer server_{*Listener::bind({"127.0.0.1", 0}),
                           [this](const HttpRequest& request) { return answer(request); }};
};

TEST_F(S3Objects, APassingFailureIsTriedAgainAFewTimes) {
  will_reply({s3_refusal(503, "SlowDown"), stored});
  EXPECT_TRUE(put());
  EXPECT_THAT(request_lines(), AllOf(SizeIs(2), Each("PUT /bucket/p/runs/a")));

  will_reply({s3_refusal(500, "InternalError")});
  EXPECT_EQ(put().error().kind, ErrorKind::Unavailable);
  EXPECT_THAT(requests(), SizeIs(4));
}

TEST_F(S3Objects, ALastingFailureIsNamedAndIsNotTakenForAMissingObject) {
  for (const auto& [reply, complaint] : std::vector<std::pair<HttpResponse, std::string>>{
           {s3_refusal(404, "NoSuchBucket"), "does not exist"},
           {s3_refusal(403, "InvalidAccessKeyId"), "does not know the access key"},
           {s3_refusal(400, "ExpiredToken"), "Get new credentials"},
           {s3_refusal(403, "RequestTimeTooSkewed"), "clock"},
           {s3_refusal(403, "AccessDenied"), "need s3:GetObject"},
           {s3_refusal(400, "Odd", "<Message>the-token\nwas</Message>"), "Odd: [hidden] was"},
           {{.status = 404, .body = "<html>"}, "does not answer as S3 does"}}) {
    will_reply({reply});
    const Error error = store->get("runs/a", after(60s)).error();
    EXPECT_EQ(error.kind, ErrorKind::Unsupported) << complaint;
    EXPECT_THAT(error.message,
                AllOf(StartsWith("cannot read s3://bucket/p/runs/a: "), HasSubstr(complaint)));
    EXPECT_EQ(std::ranges::count(request_lines(), "GET /bucket/p/runs/a"), 1);
  }
}

TEST_F(S3Objects, AMissingObjectIsNotFoundEvenForThoseWhoMayListOnlyTheirPrefix) {
  will_reply({s3_refusal(404, "NoSuchKey")});
  EXPECT_EQ(store->get("runs/a", after(60s)).error().kind, ErrorKind::NotFound);
  will_reply({s3_refusal(403, "AccessDenied"), s3_page("p/runs/ab")});
  EXPECT_EQ(store->get("runs/a", after(60s)).error().kind, ErrorKind::NotFound);
  will_reply({s3_refusal(403, "AccessDenied"), s3_page("p/runs/a")});
  EXPECT_EQ(store->get("runs/a", after(60s)).error().kind, ErrorKind::Unsupported);
}

TEST_F(S3Objects, AServerThatSaysYesToEverythingDoesNotPassForAStore) {
  will_reply({{.body = "<html></html>"}});
  EXPECT_FALSE(put());
  EXPECT_FALSE(store->list("", after(60s)));
}

TEST_F(S3Objects, FindsTheBucketsRegionOnce) {
  HttpResponse moved = s3_refusal(301, "PermanentRedirect");
  will_reply({moved, {.status = 301, .headers = {{"x-amz-bucket-region", "eu-west-1"}}}, stored});
  ASSERT_TRUE(put());
  ASSERT_TRUE(put());
  std::vector<std::string> signatures;
  for (const HttpRequest& request : requests())
    signatures.emplace_back(find_field(request.headers, "Authorization").value_or(""));
  EXPECT_THAT(signatures, ElementsAre(HasSubstr("/us-east-1/"), HasSubstr("/us-east-1/"),
                                      HasSubstr("/eu-west-1/"), HasSubstr("/eu-west-1/")));
}

TEST_F(S3Objects, TheBucketCanBeInTheHostsName) {
  const std::string url = env("AWS_ENDPOINT_URL_S3").value_or("");
  set_variable("AWS_ENDPOINT_URL_S3", replace_all(url, "127.0.0.1", "localhost"));
  set_variable("RAYSCOPE_S3_VIRTUAL_HOSTS", "1");
  will_reply({stored});
  ASSERT_TRUE(put());
  ASSERT_THAT(request_lines(), ElementsAre("PUT /p/runs/a"));
  EXPECT_THAT(requests()[0].headers,
              testing::Contains(testing::Pair("Host", StartsWith("bucket.localhost:"))));
}

TEST_F(S3Objects, AwssOwnHostsAreThoseOfItsSdks) {
  const auto host_in = [](const char* region) {
    return aws::endpoint_of(aws::Service::S3, region)->authority;
  };
  for (const char* name : {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_USE_FIPS_ENDPOINT",
                           "AWS_USE_DUALSTACK_ENDPOINT"}) {
    set_variable(name, "");
  }
  EXPECT_EQ(host_in("cn-north-1"), "s3.cn-north-1.amazonaws.com.cn");
  set_variable("AWS_USE_FIPS_ENDPOINT", "true");
  set_variable("AWS_USE_DUALSTACK_ENDPOINT", "true");
  EXPECT_EQ(host_in("us-gov-west-1"), "s3-fips.dualstack.us-gov-west-1.amazonaws.com");
}

TEST_F(S3Objects, JoinsPagesAndGivesUpOnOneThatRepeats) {
  will_reply({s3_page("p/b", "one+/="), s3_page("p/../c", "two"), s3_page("p/a")});
  const auto listing = store->list("", after(60s));
  ASSERT_TRUE(listing);
  ASSERT_THAT(listing->objects, ElementsAre(testing::Field(&StoredObject::key, "a"),
                                            testing::Field(&StoredObject::key, "b")));
  EXPECT_EQ(listing->objects[0].modified_ms, 60'000);
  EXPECT_THAT(request_lines().at(1), HasSubstr("continuation-token=one%2B%2F%3D"));

  will_reply({s3_page("p/a", "same")});
  EXPECT_FALSE(store->list("", after(60s)));
}

TEST_F(S3Objects, DeletesAThousandObjectsInARequest) {
  std::vector<std::string> keys(1500);
  for (std::size_t at = 0; at < keys.size(); ++at) keys[at] = fmt::format("<{}>", at);
  will_reply({{.body = "<DeleteResult/>"}});
  ASSERT_TRUE(store->remove(keys, after(60s)));
  ASSERT_THAT(request_lines(), AllOf(SizeIs(2), Each("POST /bucket?delete=")));
  EXPECT_THAT(requests()[0].body,
              AllOf(HasSubstr("<Key>p/&lt;999&gt;</Key>"), Not(HasSubstr("1000"))));
  EXPECT_EQ(aws::content_md5("abc"), "kAFQmDzST7DWlj99KOF/cg==");
}

TEST_F(S3Objects, DeletesOneByOneWhereABatchFails) {
  const std::vector<std::string> keys{"a", "b"};
  will_reply({s3_refusal(501, "NotImplemented"), {.status = 204}});
  EXPECT_TRUE(store->remove(keys, after(60s)));
  EXPECT_THAT(request_lines(), testing::IsSupersetOf({"DELETE /bucket/p/a", "DELETE /bucket/p/b"}));

  will_reply({{.body = "<DeleteResult><Error/></DeleteResult>"}, s3_refusal(403, "AccessDenied")});
  EXPECT_THAT(store->remove(keys, after(60s)).error().message, HasSubstr("need s3:DeleteObject"));
}

TEST_F(S3Objects, AnInstancesRoleIsNotFetchedForAnotherVendorsStore) {
  set_variable("AWS_ACCESS_KEY_ID", "");
  EXPECT_THAT(put().error().message, HasSubstr("no AWS credentials"));
  EXPECT_THAT(requests(), SizeIs(0));
}

}  // namespace
}  // namespace rayscope
