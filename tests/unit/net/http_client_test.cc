#include "net/http/http_client.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <future>

#include "net/http/http_server.h"

namespace rayscope {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::UnorderedElementsAre;

HttpServer serve_with(HttpHandler handler) {
  return {*Listener::bind({"127.0.0.1", 0}), std::move(handler)};
}

// What the client makes of a server that sends these bytes and closes the connection.
Result<HttpResponse> fetch_raw(const std::string& bytes, std::size_t max_body = 100) {
  const HttpServer server = serve_with([&](const HttpRequest&) {
    return HttpResponse{.take_over = [&](Socket& socket, std::string_view) {
      std::ignore = socket.write_all(bytes, 60s);
    }};
  });
  return http_fetch(server.address(), {.target = "/"}, after(60s), max_body);
}

HttpRequest request_as_received(const HttpRequest& sent) {
  std::promise<HttpRequest> received;
  const HttpServer server = serve_with([&](const HttpRequest& request) {
    received.set_value(request);
    return HttpResponse{.body = "body"};
  });
  const auto response = http_fetch(server.address(), sent, after(60s));
  if (!response) return {response.error().message};
  EXPECT_EQ(response->body, sent.method == "HEAD" ? "" : "body");
  return received.get_future().get();
}

TEST(HttpClient, SendsTheRequestAsGiven) {
  const std::string body("a\0b", 3);
  const HttpRequest received = request_as_received(
      {"PUT", "/a/../b%2F?c=%3E", {{"Host", "h"}, {"Empty", ""}, {"One", "1\r\nTwo: 2"}}, body});
  EXPECT_EQ(received.method + " " + received.target, "PUT /a/../b%2F?c=%3E");
  EXPECT_EQ(received.body, body);
  EXPECT_THAT(received.headers,
              UnorderedElementsAre(Pair("Host", "h"), Pair("Empty", ""), Pair("One", "1  Two: 2"),
                                   Pair("Content-Length", "3"), Pair("Connection", "close"),
                                   Pair("Connection", "close")));
  EXPECT_EQ(request_as_received({"HEAD", "/"}).method, "HEAD");
  EXPECT_EQ(find_field(request_as_received({"POST", "/"}).headers, "Content-Length"), "0");
}

TEST(HttpClient, ReturnsTheFinalResponseAndFollowsNoRedirect) {
  const auto response = fetch_raw(
      "HTTP/1.1 100 Continue\r\nEarly: 1\r\n\r\n"
      "HTTP/1.1 302 Found\r\nLocation: /next\r\nEmpty:\r\nContent-Type: a/b\r\n\r\nmoved");
  ASSERT_TRUE(response);
  EXPECT_EQ(fmt::format("{} {} {}", response->status, response->content_type, response->body),
            "302 a/b moved");
  EXPECT_THAT(response->headers, ElementsAre(Pair("Location", "/next"), Pair("Empty", ""),
                                             Pair("Content-Type", "a/b")));
}

void expect_fetch_error(const Result<HttpResponse>& response, ErrorKind kind, const char* text) {
  ASSERT_FALSE(response) << text;
  EXPECT_EQ(response.error().kind, kind) << text;
  EXPECT_THAT(response.error().message, HasSubstr(text));
}

TEST(HttpClient, NamesTheCauseOfAFailure) {
  const std::string ok = "HTTP/1.1 200 OK\r\n";
  expect_fetch_error(fetch_raw(""), ErrorKind::Unavailable, "closed without a reply");
  for (const char* rest : {"A: b\r\n", "Content-Length: 9\r\n\r\nab",
                           "Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n"}) {
    expect_fetch_error(fetch_raw(ok + rest), ErrorKind::Unavailable, "closed mid-message");
  }
  expect_fetch_error(fetch_raw("-ERR unknown\r\n"), ErrorKind::InvalidArgument, "not valid HTTP");
  expect_fetch_error(fetch_raw(ok + "\r\nabc", 2), ErrorKind::Overloaded, "larger than 2 bytes");

  std::optional<Listener> silent = *Listener::bind({"127.0.0.1", 0});
  const Address address = silent->address();
  expect_fetch_error(http_fetch(address, {.target = "/"}, after(20ms)), ErrorKind::Timeout,
                     "timed out");
  silent.reset();
  expect_fetch_error(http_fetch(address, {.target = "/"}, after(60s)), ErrorKind::Unavailable,
                     "Connection refused");
  expect_fetch_error(http_fetch(address, {.target = "@localhost/"}, after(60s)),
                     ErrorKind::InvalidArgument, "do not make a URL");
}

TEST(HttpClient, AStreamGivesItsHeadEarlyAndCanBeCancelled) {
  std::promise<void> has_head;
  const HttpServer server = serve_with([&](const HttpRequest&) {
    return HttpResponse{.stream = [&](BodyStream& body) -> Status {
      has_head.get_future().wait_for(60s);
      while (true) TRY(body.write(std::string(1U << 20U, 'x')));
    }};
  });
  std::size_t total = 0;
  std::size_t largest = 0;
  const ResponseReader reader{[&](const HttpResponse&) {
                                has_head.set_value();
                                return Status();
                              },
                              [&](std::string_view data) {
                                largest = std::max(largest, data.size());
                                total += data.size();
                                return total < (32U << 20U) ? Status() : invalid("enough");
                              },
                              [] { return after(30s); }};
  EXPECT_EQ(http_stream(server.address(), {.target = "/"}, reader).error().message, "enough");
  EXPECT_LE(largest, 1U << 20U);
}

TEST(HttpClient, AStreamsDeadlineIsAskedAgainAfterProgress) {
  const HttpServer server = serve_with([](const HttpRequest&) {
    return HttpResponse{.take_over = [](Socket& socket, std::string_view) {
      std::ignore = socket.write_all("HTTP/1.1 200 OK\r\n\r\nsome", 60s);
      char byte = 0;
      std::ignore = socket.read_some({&byte, 1}, after(60s));
    }};
  });
  bool has_body = false;
  const ResponseReader reader{[](const HttpResponse&) { return Status(); },
                              [&](std::string_view) {
                                has_body = true;
                                return Status();
                              },
                              [&] { return after(has_body ? 1ms : 1h); }};
  const Status status = http_stream(server.address(), {.target = "/"}, reader);
  ASSERT_FALSE(status);
  EXPECT_EQ(status.error().kind, ErrorKind::Timeout);
}

TEST(HttpClient, ClusterTrafficIgnoresTheEnvironmentsProxy) {
  const HttpServer proxy =
      serve_with([](const HttpRequest&) { return text_response(200, "proxy"); });
  const HttpServer node = serve_with([](const HttpRequest&) { return text_response(200, "node"); });
  // NOLINTBEGIN(concurrency-mt-unsafe)
  setenv("http_proxy", proxy.address().to_string().c_str(), 1);
  // libcurl resolves this name to loopback without DNS, but is_loopback() does not know it.
  const auto response =
      http_fetch({"node.localhost", node.address().port}, {.target = "/"}, after(60s));
  unsetenv("http_proxy");
  // NOLINTEND(concurrency-mt-unsafe)
  EXPECT_EQ(response->body, "node");
}

TEST(HttpTarget, DecodesEscapesAndAcceptsUnescapedPunctuation) {
  const auto target = parse_target("/a+b/%2F%c3%A9?x=1+2%2B&y=a>b|c");
  EXPECT_THAT(target->segments, ElementsAre("a+b", "/é"));
  EXPECT_THAT(target->query, ElementsAre(Pair("x", "1 2+"), Pair("y", "a>b|c")));
  for (const char* broken : {"/%", "/%4", "/?a=%zz", "/?a=100%", "/?a=%41%4"}) {
    EXPECT_FALSE(parse_target(broken)) << broken;
  }
}

}  // namespace
}  // namespace rayscope
