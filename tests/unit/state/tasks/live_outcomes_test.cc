#include "state/sources/live_sources.h"
#include "state/tasks/sample_cluster.h"

namespace rayscope {
namespace {

class LiveOutcomes : public SampleCluster {
 protected:
  // No job has ended in these tests, so the GCS is never called.
  void settle(bool tasks_are_pushed) {
    const auto gcs = std::make_shared<const GcsClient>(Address{"127.0.0.1", 0}, Credentials());
    LiveSources sources(*store_, gcs, {}, {.tasks_are_pushed = tasks_are_pushed});
    ASSERT_TRUE(sources.settle_tasks());
  }
};

TEST_F(LiveOutcomes, PushedTasksAreUpToDateSoOldDeathsCountAtOnce) {
  for (const int number : {1, 2}) add({.id = task_id(number), .worker = number});
  set_worker(1, unix_ms() - 60'000);
  set_worker(2, unix_ms() + 60'000);
  settle(true);
  EXPECT_EQ(outcome(task_id(1)), "WORKER_DIED");
  EXPECT_EQ(outcome(task_id(2)), "RUNNING");
}

TEST_F(LiveOutcomes, OtherTasksAreNotFailedBeforeTheyHaveBeenReadFromTheGcs) {
  add({.id = task_id(1), .worker = 1});
  set_worker(1, unix_ms() - 60'000);
  settle(false);
  EXPECT_EQ(outcome(task_id(1)), "RUNNING");
}

}  // namespace
}  // namespace rayscope
