#include "net/http/send_budget.h"

#include <gtest/gtest.h>

#include <array>
#include <future>

namespace rayscope {
namespace {

// More than the kernel's buffers take.
constexpr std::size_t kBodySize = 32U << 20U;

struct Connected {
  Listener listener = *Listener::bind({"127.0.0.1", 0});
  Socket client = *Socket::connect(listener.address(), after(60s));
  Socket server = *listener.accept();
};

// Returns once the answer has begun to arrive. The client reads no more of it.
std::future<Status> stall(SendBudget& budget, Connected& idler) {
  auto sent = std::async(std::launch::async, [&] {
    return budget.send(idler.server, "head", std::string(kBodySize, 'x'), 60s);
  });
  std::array<char, 1> byte{};
  EXPECT_TRUE(idler.client.read_some(byte, after(60s)));
  return sent;
}

TEST(SendBudget, RefusesWhatDoesNotFitUntilThereIsRoom) {
  SendBudget budget(kBodySize, 1h);
  Connected idler;
  Connected other;
  auto stalled = stall(budget, idler);
  EXPECT_EQ(budget.send(other.server, "head", "body", 60s).error().kind, ErrorKind::Overloaded);
  idler.server.shut_down();
  stalled.wait();
  EXPECT_TRUE(budget.send(other.server, "head", "body", 60s));
}

TEST(SendBudget, CutsOffAClientThatDoesNotRead) {
  SendBudget budget(kBodySize, 0s);
  Connected idler;
  Connected other;
  auto stalled = stall(budget, idler);
  EXPECT_TRUE(budget.send(other.server, "head", "body", 60s));
  EXPECT_EQ(stalled.get().error().kind, ErrorKind::Unavailable);
}

}  // namespace
}  // namespace rayscope
