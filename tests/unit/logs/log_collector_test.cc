#include "logs/log_collector.h"

#include <gmock/gmock.h>

#include "base/compression.h"
#include "logs/scratch_folder.h"
#include "model/known_secrets.h"
#include "model/secrets.h"
#include "store/logs/log_archive.h"
#include "store/logs/log_masking.h"

namespace rayscope {
namespace {

namespace fs = std::filesystem;

constexpr CollectorLimits kSmall{.chunk_bytes = 100, .call_bytes = 1000};

std::string numbered_lines(int first, int count) {
  std::string text;
  for (int n = first; n < first + count; ++n) text += fmt::format("line {}\n", n);
  return text;
}

class LogCollectorTest : public testing::Test {
 protected:
  LogCollectorTest() { EXPECT_TRUE(archive.add_node("node", "folder")); }

  // Stops after `calls` calls that carry bytes.
  bool ship(LogCollector& collector, int calls = 10'000) {
    const auto send = [&](const std::vector<LogChunk>& chunks) -> Result<LogReceipt> {
      LogReceipt receipt{.next_offsets = *archive.append("folder", chunks, mask),
                         .store_id = "store",
                         .is_busy = is_busy,
                         .gaps = *archive.gaps("folder", chunks, after(10s))};
      if (std::ranges::all_of(chunks, [](const LogChunk& chunk) { return chunk.size == 0; }))
        return receipt;
      --calls;
      if (std::exchange(loses_a_receipt, false)) return Error{ErrorKind::Timeout, "lost"};
      return receipt;
    };
    return collector.ship(send, kUnlimitedBytes, [&] { return calls > 0; }).has_value();
  }

  std::string recorded(const std::string& name = "a.log") {
    std::string text;
    EXPECT_TRUE(archive.read("node", {name}, 10s, [&](std::string_view bytes) -> Status {
      text += bytes;
      return {};
    }));
    return text;
  }

  std::int64_t missing() { return *archive.missing_bytes("node", {"a.log"}, after(10s)); }

  const ScratchFolder folder;
  const std::unique_ptr<Store> store = *Store::open({});
  LogArchive archive{*store};
  KnownSecrets secrets;
  const LogMask mask = [this](std::string& text) { mask_log_text(text, *secrets.list()); };
  bool loses_a_receipt = false;
  bool is_busy = false;
};

TEST_F(LogCollectorTest, ShipsEachByteOnceThroughRestartsRotationAndTruncation) {
  folder.append("a.log", "one ");
  fs::create_symlink("/etc/passwd", folder / "link.log");
  LogCollector first(folder.path());
  ship(first);
  LogCollector second(folder.path(), {.chunk_bytes = 3});
  folder.append("a.log", "two ");
  fs::rename(folder / "a.log", folder / "a.log.1");
  ship(second);
  fs::resize_file(folder / "a.log.1", 0);
  folder.append("a.log.1", "longer than before");
  ship(second);
  EXPECT_EQ(recorded(), "one two longer than before");
  EXPECT_THAT(*archive.names("node", after(10s)), testing::ElementsAre("a.log"));
}

TEST_F(LogCollectorTest, JoinsBackupsThatItNeverSawUnderTheLogsName) {
  for (int age = 12; age > 0; --age)
    folder.append(fmt::format("a.log.{}", age), numbered_lines(12 - age, 1));
  folder.append("a.log", numbered_lines(12, 1));
  LogCollector collector(folder.path(), kSmall);
  ship(collector);
  EXPECT_EQ(recorded(), numbered_lines(0, 13));
}

TEST_F(LogCollectorTest, SendsTheEndFirstAndStatesTheGapWheneverItStops) {
  const std::string text = numbered_lines(0, 1000) + "last, unfinished";
  folder.append("a.log", text);
  for (int calls = 1; calls == 1 || missing() > 0; ++calls) {
    ASSERT_LT(calls, 100);
    LogCollector restarted(folder.path(), kSmall);
    ship(restarted, 1);
    const std::string so_far = recorded();
    EXPECT_THAT(so_far, testing::MatchesRegex("line 0\n(line [0-9]+\n)+last, unfinished"));
    EXPECT_EQ(std::ssize(so_far) + missing(), std::ssize(text));
    EXPECT_TRUE(calls > 1 || missing() > 0);
  }
  EXPECT_EQ(recorded(), text);
}

TEST_F(LogCollectorTest, FillsEveryGapThroughLostReceiptsAndABusyServer) {
  LogCollector collector(folder.path(), kSmall);
  for (int round = 0; round < 6; ++round) {
    folder.append("a.log", numbered_lines(round * 500, 500));
    loses_a_receipt = round % 2 == 1;
    EXPECT_EQ(ship(collector, 2), round % 2 == 0);
  }
  is_busy = true;
  ship(collector);
  EXPECT_GT(missing(), 0);
  is_busy = false;
  ship(collector);
  EXPECT_EQ(recorded(), numbered_lines(0, 3000));
  EXPECT_EQ(missing(), 0);
}

TEST_F(LogCollectorTest, StatesWhatItGaveUpAndWhatWasDeletedUnsent) {
  const std::string text = numbered_lines(0, 1000);
  folder.append("a.log", text);
  LogCollector collector(folder.path(), {100, 1000, 2000});
  ship(collector);
  EXPECT_GT(missing(), 5000);

  const std::int64_t given_up = missing();
  folder.append("a.log", "seen, but never sent\n");
  const auto refuse = [](const auto&) -> Result<LogReceipt> {
    return Error{ErrorKind::Unavailable, "down"};
  };
  EXPECT_FALSE(collector.ship(refuse, kUnlimitedBytes, [] { return true; }));
  fs::remove(folder / "a.log");
  ship(collector);
  EXPECT_EQ(missing(), given_up + 21);
}

TEST_F(LogCollectorTest, MasksASecretWhereverChunksDivideIt) {
  secrets.learn(
      *parse_json(R"({"env_vars": {"A_KEY": "first half\nsecond half", "B": "harmless"}})"));
  const std::string text = "first half\nsecond half harmless https://me:pw@host\n";
  LogCollector collector(folder.path());
  for (std::size_t at = 0; at < text.size(); at += 4) {
    folder.append("a.log", text.substr(at, 4));
    ship(collector);
  }
  EXPECT_EQ(recorded(), "**********\n*********** harmless https://me:**@host\n");
}

TEST_F(LogCollectorTest, MasksASecretThatIsLearntAfterItWasRecorded) {
  folder.append("a.log", "in https_me_p_ssword_host, p@ssword\n");
  LogCollector collector(folder.path(), {.chunk_bytes = 5});
  ship(collector);
  secrets.learn(*parse_json(R"({"pip": ["https://me:p@ssword@host/a.whl"]})"));
  EXPECT_TRUE(mask_stored_logs(*store, 0, mask, after(10s)));
  EXPECT_EQ(recorded(), "in https_me_********_host, ********\n");
}

TEST(KnownSecrets, KeepTheTokenAndTheLatest) {
  KnownSecrets secrets;
  secrets.keep_for_good("the token");
  for (std::size_t n = 0; n <= KnownSecrets::kMost; ++n)
    secrets.learn({{"env_vars", {{"KEY", fmt::format("secret {}", n)}, {"A_KEY", "short"}}}});
  EXPECT_EQ(secrets.list()->size(), KnownSecrets::kMost);
  EXPECT_EQ(secrets.list()->front(), "the token");
  EXPECT_EQ(secrets.list()->back(), "secret 1000");
}

}  // namespace
}  // namespace rayscope
