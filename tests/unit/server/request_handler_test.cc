#include "server/request_handler.h"

#include <gmock/gmock.h>

#include "api/fake_cluster.h"

namespace rayscope {
namespace {

class RequestHandling : public FakeCluster {
 protected:
  int status_of(const std::string& target, const Fields& headers = {},
                const PortPolicy& policy = {}) {
    return handler.answer({.target = target, .headers = headers}, policy).status;
  }

  std::string token;
  StateGetter own_state = [this](Deadline) {
    return std::shared_ptr<StateService>(&state, [](StateService*) {});
  };
  RequestHandler handler{[this] { return context_of_cluster(own_state, token); },
                         {"allowed.example"}};
};

TEST_F(RequestHandling, WithATokenOnlyItsHoldersAreAnswered) {
  token = "secret";
  for (const char* target : {"/api/v1/tasks", "/api/v0/tasks", "/metrics", "/no/such/route"}) {
    EXPECT_EQ(status_of(target), 401) << target;
    EXPECT_EQ(status_of(target, {{"Authorization", "Bearer secreT"}}), 403) << target;
  }
  // The token is enough, whichever name the server was called by.
  EXPECT_EQ(
      status_of("/api/v1/tasks", {{"Authorization", "Bearer secret"}, {"Host", "other.example"}}),
      200);
}

TEST_F(RequestHandling, APublicRouteNeedsNoTokenButStillChecksTheOrigin) {
  token = "secret";
  const PortPolicy open{.is_public = true};
  EXPECT_EQ(status_of("/api/version", {{"Host", "other.example"}}, open), 200);
  EXPECT_EQ(status_of("/api/version", {{"Origin", "http://other.example"}}, open), 403);
  token = "";
  EXPECT_EQ(status_of("/api/version", {{"Host", "other.example"}}, open), 403);
}

TEST_F(RequestHandling, WithoutATokenThePortDecidesWhichHostsMayAsk) {
  const std::string target = "/api/v1/tasks";
  EXPECT_EQ(status_of(target, {{"Host", "localhost:8266"}, {"Origin", "http://localhost:8266"}}),
            200);
  EXPECT_EQ(status_of(target, {{"Host", "localhost:8266"}, {"Origin", "http://other.example"}}),
            403);
  EXPECT_EQ(status_of(target, {{"Host", "allowed.example"}}), 200);
  EXPECT_EQ(status_of(target, {{"Host", "other.example"}}), 403);
  EXPECT_EQ(status_of(target, {{"Host", "other.example"}}, {HostPolicy::Network}), 200);
  EXPECT_EQ(status_of(target, {{"Host", "other.example"}, {"User-Agent", "Mozilla/5.0"}},
                      {HostPolicy::Network}),
            403);
}

TEST_F(RequestHandling, ThePreHandlerRunsAfterTheTokenCheckAndBeforeTheApi) {
  int calls = 0;
  const PortPolicy policy{.pre_handler = [&]() -> std::optional<HttpResponse> {
    return ++calls == 1 ? std::optional(text_response(418, "")) : std::nullopt;
  }};
  token = "secret";
  EXPECT_EQ(status_of("/api/version", {}, policy), 401);
  EXPECT_EQ(calls, 0);
  token = "";
  EXPECT_EQ(status_of("/api/version", {}, policy), 418);
  EXPECT_EQ(status_of("/api/version", {}, policy), 200);
}

TEST_F(RequestHandling, UnreadTimelinesAreLimitedAndDoNotBlockOtherRequests) {
  std::vector<HttpResponse> unread;
  for (int i = 0; i < 16; ++i) {
    ASSERT_EQ(unread.emplace_back(handler.answer({.target = "/api/v1/timeline"}, {})).status, 200);
  }
  EXPECT_EQ(status_of("/api/v1/timeline"), 429);
  EXPECT_EQ(status_of("/api/v1/tasks"), 200);
  unread.pop_back();
  EXPECT_EQ(status_of("/api/v1/timeline"), 200);
}

}  // namespace

}  // namespace rayscope
