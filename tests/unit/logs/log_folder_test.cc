#include "logs/log_folder.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include "logs/scratch_folder.h"

namespace rayscope {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::IsEmpty;

class LogFolderTest : public testing::Test {
 protected:
  void SetUp() override {
    scratch.append("logs/a.log", "one\ntwo\nthree");
    scratch.append("logs/in/b.log", "b");
    scratch.append("logs-beside/secret.log", "secret");
  }

  ScratchFolder scratch;
  LogFolder folder{scratch / "logs"};
};

TEST_F(LogFolderTest, OpensOnlyRegularFilesInside) {
  fs::create_symlink("in/b.log", scratch / "logs/inner");
  fs::create_symlink("../logs-beside/secret.log", scratch / "logs/outer");
  mkfifo((scratch / "logs/fifo").c_str(), 0600);
  for (const std::string name : {"a.log", "in/../a.log", "inner"}) {
    EXPECT_TRUE(folder.open(name)) << name;
  }
  EXPECT_TRUE(folder.open((scratch / "logs/a.log").string()));
  const std::vector<std::string> refused = {"",
                                            "in",
                                            "fifo",
                                            "outer",
                                            "../logs-beside/secret.log",
                                            scratch / "logs-beside/secret.log",
                                            std::string("a.log\0x", 7)};
  for (const std::string& name : refused) {
    const auto file = folder.open(name);
    ASSERT_FALSE(file) << name;
    EXPECT_EQ(file.error().kind, ErrorKind::NotFound);
  }
}

TEST_F(LogFolderTest, MayItselfBeReachedByALink) {
  fs::create_directory_symlink("logs", scratch / "latest");
  EXPECT_TRUE(LogFolder(scratch / "latest").open((scratch / "latest/a.log").string()));
}

TEST_F(LogFolderTest, FindsWithoutLeavingOrCircling) {
  fs::create_directory_symlink("..", scratch / "logs/in/circle");
  fs::create_directory_symlink("../logs-beside", scratch / "logs/away");
  EXPECT_THAT(*folder.find("*"), ElementsAre("a.log", "in/"));
  EXPECT_THAT(*folder.find("*/"), ElementsAre("in/"));
  EXPECT_THAT(*folder.find("**/**/*.log"), ElementsAre("a.log", "in/b.log"));
  EXPECT_THAT(*folder.find("away/*"), IsEmpty());
  for (const char* pattern : {"", "/*", "../*", "in/../../*"}) EXPECT_FALSE(folder.find(pattern));
}

TEST_F(LogFolderTest, ASearchThatIsTooLargeFailsRatherThanStopShort) {
  EXPECT_EQ(folder.find("**/*", 2).error().kind, ErrorKind::Overloaded);
}

TEST_F(LogFolderTest, FindsTheLastLines) {
  const LogFile file = *folder.open("a.log");
  EXPECT_EQ(*file.start_of_last_lines(0, 0, 13), 13);
  EXPECT_EQ(*file.start_of_last_lines(1, 0, 13), 8);
  EXPECT_EQ(*file.start_of_last_lines(1, 0, 8), 4);
  EXPECT_EQ(*file.start_of_last_lines(9, 0, 13), 0);
  EXPECT_EQ(*file.start_of_last_lines(9, 5, 13), 5);
}

TEST_F(LogFolderTest, FindsALineBreakAtTheEdgeOfABlock) {
  for (const std::int64_t length : {kLogBlockBytes - 1, kLogBlockBytes, kLogBlockBytes + 1}) {
    const std::string name = std::to_string(length);
    scratch.append("logs/" + name, "a\n" + std::string(length, 'x') + "\n");
    EXPECT_EQ(*folder.open(name)->start_of_last_lines(1, 0, length + 3), 2);
  }
}

}  // namespace
}  // namespace rayscope
