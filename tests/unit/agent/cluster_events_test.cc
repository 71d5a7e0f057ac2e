#include "agent/events/cluster_events.h"

#include <gmock/gmock.h>

#include "logs/scratch_folder.h"

namespace rayscope {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class EventFilesTest : public testing::Test {
 protected:
  std::vector<std::string> new_lines() {
    std::vector<std::string> all;
    EXPECT_TRUE(files.send_new_lines([&](const std::vector<std::string>& lines) -> Status {
      all.insert(all.end(), lines.begin(), lines.end());
      return {};
    }));
    return all;
  }

  static constexpr const char* kFile = "events/event_RAYLET.log";
  ScratchFolder scratch;
  EventFiles files{scratch.path()};
};

TEST_F(EventFilesTest, SendsEachWholeLineOnce) {
  EXPECT_THAT(new_lines(), IsEmpty());
  scratch.append("events/event_EXPORT_TASK.log", "other\n");
  scratch.append(kFile, "a\n\nb");
  EXPECT_THAT(new_lines(), ElementsAre("a"));
  scratch.append(kFile, "c\n");
  std::filesystem::rename(scratch / kFile, scratch / "events/event_RAYLET.log.1");
  EXPECT_THAT(new_lines(), ElementsAre("bc"));
  EXPECT_THAT(new_lines(), IsEmpty());
}

TEST_F(EventFilesTest, KeepsLinesThatCouldNotBeSent) {
  scratch.append(kFile, "a\n");
  EXPECT_THAT(new_lines(), ElementsAre("a"));
  scratch.append("events/event_GCS.log", "b\n");
  EXPECT_FALSE(files.send_new_lines([](const auto&) -> Status { return invalid("down"); }));
  EXPECT_THAT(new_lines(), ElementsAre("b"));
}

TEST_F(EventFilesTest, SkipsOnlyALineThatIsTooLong) {
  const std::string large(1 << 20, 'x');
  scratch.append(kFile, "a\n" + std::string(5 << 20, 'y') + "\n" + large + "\nb\n");
  EXPECT_TRUE(new_lines() == std::vector<std::string>({"a", large, "b"}));
}

}  // namespace
}  // namespace rayscope
