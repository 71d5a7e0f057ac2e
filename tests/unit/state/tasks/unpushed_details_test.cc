#include "state/tasks/unpushed_details.h"

#include <gmock/gmock.h>

#include "logs/scratch_folder.h"
#include "state/recorded_cluster.h"
#include "store/sample_tasks.h"

namespace rayscope {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> warnings_about_details(Store& store) {
  Notes notes;
  EXPECT_TRUE(note_unread_details(store, after(10s), notes));
  return notes.warnings;
}

TEST(UnpushedDetails, AnEvictionIsRememberedAfterTheGcsHasForgottenIt) {
  const auto store = *Store::open({});
  ASSERT_TRUE(record_read_of_details(*store, {.received = 10}, 1000));
  EXPECT_THAT(warnings_about_details(*store), IsEmpty());
  ASSERT_TRUE(record_read_of_details(*store, {.received = 10, .missing = 1}, 2000));
  ASSERT_TRUE(record_read_of_details(*store, {}, 3000));
  EXPECT_THAT(warnings_about_details(*store), ElementsAre(HasSubstr("GCS evicted")));
}

TEST(UnpushedDetails, AnEndedRecordingCountsTheTasksThatTheLastReadCameTooSoonFor) {
  const ScratchFolder folder;
  {
    const auto live = *Store::open({folder / "recording", true, identity_facts({"session_test"})});
    ASSERT_TRUE(
        live->apply(std::vector{sample_task(1, kFinished, 7000), sample_task(2, kFinished, 9000),
                                sample_task(3, kFinished, 11'000)}));
    ASSERT_TRUE(record_read_of_details(*live, {}, 10'000));
    EXPECT_THAT(warnings_about_details(*live), IsEmpty());
  }
  const auto ended = *Store::open_to_read(folder / "recording");
  EXPECT_THAT(warnings_about_details(*ended), ElementsAre(HasSubstr("The last 2 tasks")));
}

}  // namespace
}  // namespace rayscope
