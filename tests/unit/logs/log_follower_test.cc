#include "logs/log_follower.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "logs/scratch_folder.h"

namespace rayscope {
namespace {

namespace fs = std::filesystem;

class LogFollowerTest : public testing::Test {
 protected:
  void SetUp() override {
    scratch.append("x.log", "first\n");
    const LogFolder folder(scratch.path());
    follower.emplace(folder, "x.log", *folder.open("x.log"), 0);
    ASSERT_EQ(drain(), "first\n");
  }

  std::string drain() {
    std::string all;
    for (std::string block; !(block = *follower->read()).empty();) all += block;
    return all;
  }

  void rotate(int backups, const char* pattern = "x.log.{}") const {
    const auto name = [&](int number) {
      return scratch / (number == 0 ? "x.log" : fmt::format(fmt::runtime(pattern), number));
    };
    std::error_code missing;
    for (int number = backups; number > 0; --number)
      fs::rename(name(number - 1), name(number), missing);
  }

  ScratchFolder scratch;
  std::optional<LogFollower> follower;
};

TEST_F(LogFollowerTest, PassesThroughSeveralRotationsBetweenTwoReads) {
  for (const char* pattern : {"x.log.{}", "x.{}.log"}) {
    for (const char* line : {"a\n", "b\n", "c\n"}) {
      scratch.append("x.log", line);
      rotate(5, pattern);
    }
    scratch.append("x.log", "d\n");
    EXPECT_EQ(drain(), "a\nb\nc\nd\n");
    for (int number = 1; number <= 3; ++number)
      fs::remove(scratch / fmt::format("x.log.{}", number));
  }
}

TEST_F(LogFollowerTest, StaysWithAWriterThatHasNotReopenedYet) {
  rotate(5);
  scratch.append("x.log", "");
  EXPECT_EQ(drain(), "");
  scratch.append("x.log.1", "late\n");
  scratch.append("x.log", "new\n");
  EXPECT_EQ(drain(), "late\nnew\n");
}

TEST_F(LogFollowerTest, GoesOnWithTheOldestBackupWhenItsFileIsGone) {
  for (const char* line : {"a\n", "lost\n", "c\n"}) {
    scratch.append("x.log", line);
    rotate(1);
  }
  scratch.append("x.log", "d\n");
  EXPECT_EQ(drain(), "a\nc\nd\n");
}

TEST_F(LogFollowerTest, DoesNotReplayOldBackupsWhenTheFileIsReplaced) {
  scratch.append("x.log.1", "old\n");
  fs::last_write_time(scratch / "x.log.1",
                      fs::file_time_type::clock::now() - std::chrono::hours(1));
  fs::remove(scratch / "x.log");
  scratch.append("x.log", "new\n");
  EXPECT_EQ(drain(), "new\n");
}

TEST_F(LogFollowerTest, NoticesATruncationEvenIfTheFileHasGrownAgain) {
  for (const char* content : {"longer than the first\n", "short\n"}) {
    fs::resize_file(scratch / "x.log", 0);
    scratch.append("x.log", content);
    EXPECT_EQ(drain(), content);
  }
}

TEST_F(LogFollowerTest, TakesTheUnreadRestFromACopy) {
  scratch.append("x.log", "unread\n");
  fs::copy_file(scratch / "x.log", scratch / "x.log.1");
  fs::resize_file(scratch / "x.log", 0);
  scratch.append("x.log", "new\n");
  EXPECT_EQ(drain(), "unread\nnew\n");
}

TEST_F(LogFollowerTest, GivesEachLineOnceWhileAWriterRotates) {
  std::string written;
  std::atomic<bool> done = false;
  std::thread writer([&] {
    for (int number = 1; number <= 3000; ++number) {
      const std::string line = fmt::format("line {}\n", number);
      scratch.append("x.log", line);
      written += line;
      if (number % 37 == 0) rotate(100);
    }
    done = true;
  });
  std::string seen;
  while (!done) seen += drain();
  writer.join();
  EXPECT_EQ(seen + drain(), written);
}

}  // namespace
}  // namespace rayscope
