#include "analysis/worker_lanes.h"

#include <gmock/gmock.h>

#include "api/fake_cluster.h"

namespace rayscope {
namespace {

class Lanes : public FakeCluster {
 protected:
  Answer<WorkerLanes> lanes(const LaneOptions& options) {
    return *worker_lanes(state, {&spec_of(Resource::Tasks)}, options, after(1min));
  }
};

TEST_F(Lanes, FewTasksAreGivenSinglyByWorker) {
  add_tasks({ran(1, 1000, 2000, kFinished, 'b'), ran(2, 1500, 4000, kFailed, 'a'),
             ran(3, 2000, 3000, kFinished, 'b')});
  const WorkerLanes all = lanes({}).content;
  EXPECT_FALSE(all.is_aggregated);
  EXPECT_THAT(all.period, testing::FieldsAre(1000, 4000));
  ASSERT_EQ(all.lanes.size(), 2);
  EXPECT_EQ(all.lanes[0].spans.at(0).state, "FAILED");
  EXPECT_THAT(all.lanes[1].spans.at(1).time, testing::FieldsAre(2000, 3000));
  EXPECT_EQ(lanes({.period = {3500, 5000}}).content.tasks, 1);
}

TEST_F(Lanes, ManyTasksAreAggregatedIntoBuckets) {
  // Tasks of 1 ms follow each other for 3 s, beside one that takes 1.5 s and fails.
  std::vector<TaskUpdate> tasks = {ran(0, 1000, 2500, kFailed)};
  for (int i = 0; i < 3000; ++i) tasks.push_back(ran(i + 1, 1000 + i, 1001 + i));
  add_tasks(tasks);
  const WorkerLanes found = lanes({.buckets = 3}).content;
  ASSERT_TRUE(found.is_aggregated);
  const LaneBuckets& buckets = found.lanes.at(0).buckets;
  EXPECT_THAT(buckets.running, testing::ElementsAre(2, 1.5, 1));
  EXPECT_THAT(buckets.ended, testing::ElementsAre(999, 1001, 1001));
  EXPECT_THAT(buckets.failed, testing::ElementsAre(0, 1, 0));
}

TEST_F(Lanes, OnlyTheBusiestWorkersAreShownButAllAreCounted) {
  std::vector<TaskUpdate> tasks = {ran(1000, 1, 2, kFinished, 'e'),
                                   ran(1001, 2, 3, kFinished, 'e')};
  for (int i = 0; i < 250; ++i)
    tasks.emplace_back(ran(i, 1, 2)).text[TaskText::WorkerId] = fmt::format("{:056}", i);
  add_tasks(tasks);
  const Answer<WorkerLanes> answer = lanes({});
  EXPECT_EQ(answer.content.workers, 251);
  EXPECT_EQ(answer.content.tasks, 252);
  ASSERT_EQ(answer.content.lanes.size(), 200);
  EXPECT_EQ(answer.content.lanes.back().tasks, 2);
  EXPECT_THAT(answer.notes.warnings,
              testing::ElementsAre(testing::HasSubstr("of 251, which leaves out 51 of")));
}

TEST_F(Lanes, ATaskWithoutAStartIsMarkedAtItsEndOrCounted) {
  std::vector<TaskUpdate> tasks = {ran(1, 1000, 2000, kFailed), sample_task(2, kSubmitted, 1500)};
  tasks[0].transitions[kRunning] = 0;
  add_tasks(tasks);
  const auto notes = testing::ElementsAre(testing::HasSubstr("end is marked for 1 task "),
                                          testing::HasSubstr("Not drawn: 1 task "));
  const Answer<WorkerLanes> few = lanes({});
  EXPECT_THAT(few.content.lanes.at(0).spans.at(0).time, testing::FieldsAre(2000, 2000));
  EXPECT_THAT(few.notes.warnings, notes);
  EXPECT_EQ(lanes({.period = {1000, 1999}}).content.tasks, 0);

  tasks.clear();
  for (int i = 0; i < 3000; ++i) tasks.push_back(ran(i + 3, 1000 + i, 1001 + i));
  add_tasks(tasks);
  const Answer<WorkerLanes> many = lanes({.buckets = 2});
  EXPECT_THAT(many.content.lanes.at(0).buckets.failed, testing::ElementsAre(1, 0));
  EXPECT_THAT(many.notes.warnings, notes);
}

}  // namespace

}  // namespace rayscope
