#include "net/http/http_proxy.h"

#include <gmock/gmock.h>

#include <array>
#include <future>

#include "net/http/http_client.h"
#include "net/http/http_server.h"

namespace rayscope {
namespace {

using testing::EndsWith;
using testing::StartsWith;

std::string read_until(Socket& socket, std::string_view end) {
  std::string all;
  std::array<char, 1024> buffer{};
  while (!all.ends_with(end)) {
    const auto count = socket.read_some(buffer, after(60s));
    if (!count || *count == 0) break;
    all.append(buffer.data(), *count);
  }
  return all;
}

class HttpProxyTest : public testing::Test {
 protected:
  HttpResponse answer(const HttpRequest& request) {
    ++requests;
    if (request.target == "/silent") return {.take_over = [](Socket&, std::string_view) {}};
    if (request.target != "/socket") return {.status = 201, .body = request.method + request.body};
    return {.take_over = [](Socket& socket, std::string_view) {
      std::ignore = socket.write_all("HTTP/1.1 101 Switching Protocols\r\n\r\n", 60s);
      std::ignore = socket.write_all("heard " + read_until(socket, "."), 60s);
    }};
  }

  Socket send(std::string_view bytes) const {
    Socket socket = *Socket::connect(proxy.address(), after(60s));
    EXPECT_TRUE(socket.write_all(bytes, 60s));
    return socket;
  }

  std::atomic<int> requests = 0;
  HttpServer upstream{*Listener::bind({"127.0.0.1", 0}),
                      [this](const HttpRequest& request) { return answer(request); }};
  HttpServer proxy{*Listener::bind({"127.0.0.1", 0}), [this](const HttpRequest& request) {
                     return *proxy_request(upstream.address(), request);
                   }};
};

TEST_F(HttpProxyTest, PassesOnARequestAndItsAnswer) {
  const std::string body(500'000, 'x');
  const auto response = http_fetch(proxy.address(), {"PUT", "/", {}, body}, after(60s));
  EXPECT_EQ(response->status, 201);
  EXPECT_TRUE(response->body == "PUT" + body);
}

TEST_F(HttpProxyTest, AnUpstreamThatSaysNothingIsABadGateway) {
  EXPECT_EQ(http_fetch(proxy.address(), {.target = "/silent"}, after(60s))->status, 502);
}

TEST_F(HttpProxyTest, PassesBytesBothWaysAfterAnUpgrade) {
  Socket socket = send("GET /socket HTTP/1.1\r\nUpgrade: websocket\r\n\r\nearly, ");
  EXPECT_THAT(read_until(socket, "\r\n\r\n"), StartsWith("HTTP/1.1 101"));
  EXPECT_TRUE(socket.write_all("late.", 60s));
  EXPECT_EQ(read_until(socket, "."), "heard early, late.");
}

TEST_F(HttpProxyTest, ARefusedUpgradeLetsNoSecondRequestThrough) {
  Socket socket = send("GET / HTTP/1.1\r\nUpgrade: websocket\r\n\r\nPUT / HTTP/1.1\r\n\r\n");
  EXPECT_THAT(read_until(socket, "never"), EndsWith("GET"));
  EXPECT_EQ(requests, 1);
}

constexpr std::string_view kHandshake =
    "GET /socket HTTP/1.1\r\nUpgrade: websocket\r\nSec-WebSocket-Key: "
    "dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n";

class LateWebSocketTest : public HttpProxyTest {
 protected:
  // Returns once the handshake is answered, which is before any upstream is known.
  Socket open() const {
    Socket socket = *Socket::connect(waiting.address(), after(60s));
    EXPECT_TRUE(socket.write_all(kHandshake, 60s));
    // The example of RFC 6455.
    EXPECT_THAT(read_until(socket, "\r\n\r\n"), EndsWith("s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n\r\n"));
    return socket;
  }

  std::promise<Result<std::optional<Address>>> found;
  HttpServer waiting{*Listener::bind({"127.0.0.1", 0}), [this](const HttpRequest& request) {
                       return *accept_websocket(
                           request, [this](const Socket&) { return found.get_future().get(); });
                     }};
};

TEST_F(LateWebSocketTest, IsJoinedToAnUpstreamThatComesLater) {
  Socket socket = open();
  EXPECT_TRUE(socket.write_all("early.", 60s));
  found.set_value(std::optional(upstream.address()));
  EXPECT_EQ(read_until(socket, "."), "heard early.");
}

TEST_F(LateWebSocketTest, IsClosedNormallyIfNoUpstreamComes) {
  Socket socket = open();
  found.set_value(std::optional<Address>());
  EXPECT_EQ(read_until(socket, "\xe8"), "\x88\x02\x03\xe8");
}

TEST_F(LateWebSocketTest, IsCutOffAfterAnError) {
  Socket socket = open();
  found.set_value(invalid("no such address"));
  EXPECT_EQ(read_until(socket, "never"), "");
}

}  // namespace
}  // namespace rayscope
