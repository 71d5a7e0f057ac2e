#include "net/http_proxy.h"

#include <gmock/gmock.h>

#include <array>

#include "net/http_client.h"
#include "net/http_server.h"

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

}  // namespace
}  // namespace rayscope
