#include "agent/events/relay.h"

#include <gmock/gmock.h>

#include "logs/scratch_folder.h"

namespace rayscope {
namespace {

using testing::ElementsAre;

LossCounter test_losses("relay_test", "Events that a test made no room for.");

constexpr OutboxLimits kTiny{.batch_bytes = 4, .memory_bytes = 8, .disk_bytes = 16};

struct FakeServer {
  bool is_up = true;
  bool loses_replies = false;
  int health_checks = 0;
  std::vector<std::string> received;

  Destination destination() {
    const auto status = [](bool ok) {
      return ok ? Status() : Error{ErrorKind::Unavailable, "down"};
    };
    return {[=, this] {
              ++health_checks;
              return status(is_up);
            },
            [=, this](std::string_view batch) {
              if (is_up) received.emplace_back(batch);
              return status(is_up && !loses_replies);
            }};
  }
};

struct RelayTest : testing::Test {
  // Advances the fake clock, and steps the relay at each time that it asks for.
  void run_for(Clock::duration time) {
    for (const auto end = now + time; now < end;) now += relay.step(now);
  }

  ScratchFolder folder;
  FakeServer server;
  Outbox outbox{folder / "spill", test_losses, kTiny};
  Relay relay{outbox, server.destination(), "send"};
  Clock::time_point now{1h};
};

TEST_F(RelayTest, BacksOffAndSendsNothingUntilTheServerIsHealthy) {
  server.is_up = false;
  outbox.add("ab", 1);
  std::vector<std::int64_t> pauses;
  while (pauses.size() < 8) {
    const auto pause = relay.step(now);
    EXPECT_EQ(relay.step(now + pause / 2), pause / 2);
    now += pause;
    pauses.push_back(to_ms(pause));
  }
  EXPECT_THAT(pauses, ElementsAre(50, 100, 200, 400, 800, 1600, 2000, 2000));
  EXPECT_EQ(server.health_checks, 8);
}

TEST_F(RelayTest, NeverGivesUpAndLogsOneLineForAnOutage) {
  server.is_up = false;
  testing::internal::CaptureStderr();
  for (const char* batch : {"1111", "2222", "3333", "4444", "5555"}) outbox.add(batch, 1);
  outbox.spill();
  run_for(24h);
  EXPECT_EQ(std::ranges::count(testing::internal::GetCapturedStderr(), '\n'), 1);
  server.is_up = true;
  run_for(3s);
  EXPECT_THAT(server.received, ElementsAre("1111", "2222", "3333", "4444", "5555"));
  EXPECT_EQ(outbox.dropped(), 0);
  EXPECT_TRUE(std::filesystem::is_empty(folder / "spill"));
}

TEST_F(RelayTest, SendsAgainWhatWasNotAcknowledged) {
  outbox.add("a", 1);
  outbox.add("b", 1);
  server.loses_replies = true;
  now += relay.step(now);
  server.loses_replies = false;
  run_for(10s);
  EXPECT_THAT(server.received, ElementsAre("ab", "ab"));
}

TEST_F(RelayTest, CountsWhatFindsNoRoomAndLeavesTheDiskToTheNextAgent) {
  for (int i = 0; i < 8; ++i) outbox.add("xxxx", 10);
  outbox.spill();
  EXPECT_EQ(outbox.dropped(), 20);
  Outbox next(folder / "spill", test_losses, kTiny);
  Relay(next, server.destination(), "send").flush();
  EXPECT_EQ(server.received.size(), 4);
}

TEST_F(RelayTest, CountsWhatADiskCannotTake) {
  folder.append("spill", "a file where the folder should be");
  for (int i = 0; i < 3; ++i) outbox.add("xxxx", 1);
  outbox.spill();
  EXPECT_EQ(outbox.dropped(), 1);
}

}  // namespace
}  // namespace rayscope
