#include "state/tasks/task_losses.h"

#include <gmock/gmock.h>

#include "state/sources/sources.h"
#include "store/sample_tasks.h"

namespace rayscope {
namespace {

using Lost = std::map<std::string, std::int64_t>;

class TaskLosses : public testing::Test {
 protected:
  // The GCS holds the tasks from `first` on, of which the last `running` have not ended.
  Lost read_gcs(int pid, int first, int count, int evicted, int running = 0, int unknown = 0) {
    std::vector<TaskUpdate> updates;
    for (int i = 0; i < count; ++i) {
      updates.push_back(sample_task(first + i, i < count - running ? kFinished : kRunning));
      updates.back().source = TaskSource::Gcs;
    }
    FullTaskScan census = *store_->begin_full_scan();
    EXPECT_TRUE(store_->apply(updates, &census));
    EXPECT_TRUE(store_->end_full_scan(census));
    const TaskRead read{.received = count, .missing = evicted, .unknown_states = unknown};
    EXPECT_TRUE(record_gcs_losses(*store_, {read, pid, pushed_, [] { return std::int64_t{0}; }}));
    Notes notes;
    EXPECT_TRUE(note_stored_losses(*store_, Resource::Tasks, after(10s), notes));
    return notes.lost;
  }

  std::unique_ptr<Store> store_ = *Store::open({});
  bool pushed_ = false;
};

TEST_F(TaskLosses, AnEvictedUnfinishedTaskIsCountedOnce) {
  EXPECT_EQ(read_gcs(7, 0, 10, 0, 3), Lost());
  EXPECT_EQ(read_gcs(7, 15, 10, 15),
            (Lost{{"unfinished_tasks_forgotten", 3}, {"tasks_evicted_by_gcs", 5}}));
}

TEST_F(TaskLosses, ARestartNeitherErasesEvictionsNorHidesNewOnes) {
  read_gcs(7, 40, 10, 40, 2);
  Lost expected = {{"tasks_evicted_before_gcs_restart", 40},
                   {"unfinished_tasks_forgotten", 2},
                   {"gcs_restarts", 1}};
  EXPECT_EQ(read_gcs(7, 100, 5, 0), expected);
  expected["tasks_evicted_by_gcs"] = 3;
  EXPECT_EQ(read_gcs(7, 108, 10, 8), expected);
}

TEST_F(TaskLosses, ARestartIsSeenThoughTheNewGcsHasCaughtUp) {
  read_gcs(7, 4, 10, 4);
  EXPECT_EQ(read_gcs(8, 120, 10, 20), (Lost{{"tasks_evicted_before_gcs_restart", 4},
                                            {"tasks_evicted_by_gcs", 20},
                                            {"gcs_restarts", 1}}));
}

TEST_F(TaskLosses, EvictionsThatTheGcsForgetsAfterAJobsEndStayCounted) {
  read_gcs(7, 40, 10, 40);
  EXPECT_EQ(read_gcs(7, 42, 10, 2), (Lost{{"tasks_evicted_by_gcs", 40}}));
  EXPECT_EQ(read_gcs(7, 57, 10, 17), (Lost{{"tasks_evicted_by_gcs", 45}}));
}

TEST_F(TaskLosses, ARestartLosesNothingThatWasPushed) {
  pushed_ = true;
  read_gcs(7, 0, 0, 0);
  for (int i = 0; i < 50; ++i) EXPECT_TRUE(store_->apply(std::vector{sample_task(i, kFinished)}));
  EXPECT_EQ(read_gcs(8, 0, 0, 0), Lost());
  EXPECT_EQ(read_gcs(8, 106, 10, 6), (Lost{{"tasks_evicted_by_gcs", 6}}));
}

TEST_F(TaskLosses, AnUnknownStateIsCountedOnceHoweverOftenItIsSeen) {
  EXPECT_TRUE(record_pushed_losses(*store_, {.unknown_states = 2}));
  read_gcs(7, 0, 5, 0, 0, 2);
  EXPECT_EQ(read_gcs(7, 0, 5, 0, 0, 2), (Lost{{"unknown_task_states", 2}}));
}

}  // namespace
}  // namespace rayscope
