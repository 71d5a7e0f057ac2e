#include "ray/rpc/rpc_server.h"

#include <gtest/gtest.h>

#include <future>

#include "net/socket.h"
#include "ray/common.pb.h"

namespace rayscope {
namespace {

constexpr const char* kEcho = "/test.Service/Echo";
constexpr const char* kFollow = "/test.Service/Follow";

Result<std::string> echo(std::string_view request) {
  if (request == "bad") return invalid("no good");
  return std::string(request);
}

Result<std::string> call_echo(const Address& server, std::string_view request,
                              std::string token = "") {
  return RpcChannel(server, {std::move(token), {}}).call_raw(kEcho, request, after(10s));
}

TEST(RpcServer, AnswersOnOnePortOfEveryHost) {
  RpcServer server({});
  server.add_raw(kEcho, echo);
  const int port = *server.start({"127.0.0.1", "127.0.0.2"}, 0);
  EXPECT_EQ(*call_echo({"127.0.0.1", port}, ""), "");
  const std::string large(1U << 20U, 'x');
  EXPECT_EQ(*call_echo({"127.0.0.2", port}, large), large);
  EXPECT_EQ(call_echo({"127.0.0.1", port}, "bad").error().message, "no good");
}

TEST(RpcServer, RefusesAWrongTokenAndAnOversizedMessage) {
  RpcServer server({"secret", {}}, {.max_message = 100});
  server.add_raw(kEcho, echo);
  const Address address{"127.0.0.1", *server.start({"127.0.0.1"}, 0)};
  EXPECT_EQ(call_echo(address, "x").error().kind, ErrorKind::Unauthenticated);
  EXPECT_EQ(call_echo(address, "x", "other").error().kind, ErrorKind::Unauthenticated);
  EXPECT_EQ(call_echo(address, std::string(101, 'x'), "secret").error().kind,
            ErrorKind::Overloaded);
  EXPECT_TRUE(call_echo(address, "x", "secret").has_value());
}

TEST(RpcServer, CanStartAgainAfterATakenPort) {
  const auto taken = Listener::bind({"127.0.0.1", 0});
  RpcServer server({});
  server.add_raw(kEcho, echo);
  EXPECT_FALSE(server.start({"127.0.0.1"}, taken->address().port).has_value());
  EXPECT_EQ(*call_echo({"127.0.0.1", *server.start({"127.0.0.1"}, 0)}, "x"), "x");
}

TEST(RpcServer, AStreamSendsMetadataAndSeesItsClientLeave) {
  std::promise<void> ended;
  RpcServer server({});
  server.add_raw_stream(kFollow, [&](std::string_view, RpcStreamWriter& writer) -> Status {
    writer.send_metadata({{"note", "caf\xc3\xa9"}});
    TRY(writer.write("first"));
    while (!writer.cancelled()) std::this_thread::sleep_for(1ms);
    ended.set_value();
    return {};
  });
  const RpcChannel channel({"127.0.0.1", *server.start({"127.0.0.1"}, 0)}, {});
  std::string seen;
  RpcStreamReader reader;
  reader.on_metadata = [&](const auto& metadata) -> Status {
    seen = metadata.find("note")->second;
    return {};
  };
  reader.on_message = [&](std::string_view message) -> Status {
    seen += message;
    return invalid("enough");
  };
  EXPECT_FALSE(channel.stream(kFollow, ray::rpc::Address(), after(10s), reader).has_value());
  EXPECT_EQ(seen, "caf??first");
  EXPECT_EQ(ended.get_future().wait_for(10s), std::future_status::ready);
}

}  // namespace
}  // namespace rayscope
