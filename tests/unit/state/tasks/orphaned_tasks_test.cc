#include "state/tasks/orphaned_tasks.h"

#include "state/sources/sources.h"
#include "state/tasks/sample_cluster.h"
#include "state/tasks/task_tally.h"

namespace rayscope {
namespace {

using testing::HasSubstr;

class OrphanedTasks : public SampleCluster {
 protected:
  static constexpr std::int64_t kEndMs = 2'000'000;
  static constexpr std::int64_t kLaterMs = 3'000'000;

  void infer(const OrphanCheck& check = {kLaterMs}) {
    ASSERT_TRUE(end_orphaned_tasks(*store_, check));
  }

  // Adds the profile spans that a worker sends when it has run a task to its end.
  void add_worker_report(const std::string& id, const std::string& traceback = "") {
    constexpr std::int64_t kEndNs = (kStartMs + 5) * 1'000'000;
    TaskUpdate update{*from_hex(id), 0, TaskSource::Pushed};
    update.text[TaskText::JobId] = kJob;
    update.transitions[kRunning] = kStartMs;
    update.spans = {{"task::f", to_json({{"name", "m.f"}, {"traceback", traceback}}), 1, kEndNs},
                    {traceback.empty() ? "task:store_outputs" : "task:execute", "{}", 2, kEndNs}};
    apply(update);
  }
};

TEST_F(OrphanedTasks, NothingIsInferredWithoutEvidence) {
  set_node(1);
  set_worker(1);
  set_node(9, kEndMs);
  set_worker(9, kEndMs, 9);
  add({.id = task_id(1), .worker = 1, .node = 1});
  add({.id = task_id(2), .worker = 2, .node = 2});                      // neither is listed yet
  add({.id = task_id(3), .parent = task_id(99), .state = kSubmitted});  // its parent was evicted
  infer();
  EXPECT_EQ(counts_by_state(*store_),
            (std::map<std::string, std::int64_t>{{"PENDING_ARGS_AVAIL", 1}, {"RUNNING", 3}}));
}

TEST_F(OrphanedTasks, ATaskFailsWithItsWorkerOnceItsOwnerHasHadTimeToReport) {
  add({.id = task_id(1), .worker = 1});
  set_worker(1, kEndMs);
  infer({kEndMs + kTimeToReportAnEndMs});
  EXPECT_EQ(outcome(task_id(1)), "RUNNING");
  infer({kEndMs + kTimeToReportAnEndMs + 1});
  EXPECT_EQ(outcome(task_id(1)), "WORKER_DIED");
  EXPECT_EQ(find_attempt(task_id(1))->integer("end_time_ms"), kEndMs);
  EXPECT_EQ(find_attempt(task_id(1))->text("error_message"), "Its worker died. Out of memory.");
}

TEST_F(OrphanedTasks, ANodeIsTheCauseUnlessTheWorkerDiedWellBeforeIt) {
  set_node(1, kEndMs);
  set_worker(1);
  set_worker(2, kEndMs - 500);
  set_worker(3, kEndMs - 5000);
  for (const int number : {1, 2, 3}) add({.id = task_id(number), .worker = number});
  add({.id = task_id(4), .worker = 4, .node = 1});  // its worker is not listed
  infer();
  EXPECT_EQ(outcome(task_id(1)), "NODE_DIED");
  EXPECT_EQ(outcome(task_id(2)), "NODE_DIED");
  EXPECT_EQ(outcome(task_id(3)), "WORKER_DIED");
  EXPECT_EQ(outcome(task_id(4)), "NODE_DIED");
}

TEST_F(OrphanedTasks, AReportedEndIsKeptAndReplacesAnInferredOne) {
  add({.id = task_id(1), .worker = 1, .state = kFinished});
  add({.id = task_id(2), .worker = 1});
  set_worker(1, kEndMs);
  infer();
  EXPECT_EQ(outcome(task_id(1)), "FINISHED");
  EXPECT_EQ(outcome(task_id(2)), "WORKER_DIED");
  add({.id = task_id(2), .worker = 1, .state = kFinished});
  infer();
  EXPECT_EQ(outcome(task_id(2)), "FINISHED");
  EXPECT_FALSE(find_attempt(task_id(2))->has("error_type"));
}

TEST_F(OrphanedTasks, OnlyTheAttemptOnTheDeadWorkerFailsAndItCountsAsRetried) {
  add({.id = task_id(1), .worker = 1});
  add({.id = task_id(1), .worker = 2, .attempt = 1});
  add({.id = task_id(2), .worker = 2});
  add({.id = task_id(2), .worker = 1, .attempt = 1});
  set_worker(1, kEndMs);
  set_worker(2);
  infer();
  EXPECT_EQ(outcome(task_id(1), 0), "WORKER_DIED");
  EXPECT_EQ(outcome(task_id(1), 1), "RUNNING");
  EXPECT_EQ(outcome(task_id(2), 1), "WORKER_DIED");
  TaskTally tally;
  ASSERT_TRUE(store_->read(after(10s), [&](Reader& reader) { tally = tally_tasks(reader)[kJob]; }));
  EXPECT_EQ(std::tuple(tally.retried, tally.failed, tally.live, tally.all()),
            std::tuple(1, 1, 2, 4));
}

TEST_F(OrphanedTasks, DescendantsNameTheFirstOwnerThatDied) {
  add({.id = task_id(1), .worker = 1});
  add({.id = task_id(2), .parent = task_id(1), .worker = 2});
  add({.id = task_id(3), .parent = task_id(2), .state = kSubmitted});
  set_worker(1, kEndMs);
  set_worker(2, kEndMs - 100);  // Ray stopped it before the GCS had recorded the first death
  infer();
  EXPECT_EQ(outcome(task_id(1)), "WORKER_DIED");
  for (const int number : {2, 3}) {
    EXPECT_EQ(outcome(task_id(number)), "OWNER_DIED");
    EXPECT_THAT(find_attempt(task_id(number))->text("error_message"), HasSubstr(worker_id(1)));
  }
}

TEST_F(OrphanedTasks, AChildOfAFinishedTaskIsOrphanedOnlyWhenThatWorkerDies) {
  add({.id = task_id(1), .worker = 1, .state = kFinished});
  add({.id = task_id(2), .parent = task_id(1), .state = kSubmitted});
  set_worker(1);
  infer();
  EXPECT_EQ(outcome(task_id(2)), "PENDING_ARGS_AVAIL");
  set_worker(1, kEndMs);
  infer();
  EXPECT_EQ(outcome(task_id(2)), "OWNER_DIED");
}

TEST_F(OrphanedTasks, AChildIsNotFailedWhileARetryOfItsParentMayOwnIt) {
  add({.id = task_id(1), .worker = 1});
  add({.id = task_id(1), .worker = 2, .attempt = 1});
  add({.id = task_id(2), .parent = task_id(1), .state = kSubmitted});
  set_worker(1, kEndMs);
  set_worker(2);
  infer();
  EXPECT_EQ(outcome(task_id(2)), "PENDING_ARGS_AVAIL");
  set_worker(2, kEndMs + 9000);
  infer();
  EXPECT_EQ(outcome(task_id(2)), "OWNER_DIED");
}

TEST_F(OrphanedTasks, ANodeThatTookOwnerAndWorkerIsTheCause) {
  add({.id = task_id(1), .worker = 1});
  add({.id = task_id(2), .parent = task_id(1), .worker = 2});
  add({.id = task_id(3), .parent = task_id(1), .worker = 3});
  set_worker(1);
  set_worker(2);
  set_worker(3, kEndMs + 100, 2);
  set_node(1, kEndMs);
  infer();
  EXPECT_EQ(outcome(task_id(2)), "NODE_DIED");
  EXPECT_EQ(outcome(task_id(3)), "OWNER_DIED");
}

TEST_F(OrphanedTasks, AnActorIsTheOwnerIfTheCallThatSubmittedWasEvicted) {
  add({.id = task_id(2), .parent = call_id(1, 1), .state = kSubmitted});
  set_actor(1, 1, "DEAD");
  set_worker(1, kEndMs);
  infer();
  EXPECT_EQ(outcome(task_id(2)), "OWNER_DIED");
}

TEST_F(OrphanedTasks, ACallFailsWithItsActorsWorker) {
  add({.id = call_id(1, 1), .worker = 1});
  set_actor(1, 1, "RESTARTING");
  set_worker(1, kEndMs);
  infer();
  EXPECT_EQ(outcome(call_id(1, 1)), "WORKER_DIED");
}

TEST_F(OrphanedTasks, ACallThatReachedALiveActorOutlivesItsOwner) {
  add({.id = task_id(1), .worker = 1});
  add({.id = call_id(2, 1), .parent = task_id(1), .worker = 2});
  add({.id = call_id(3, 1), .parent = task_id(1), .state = kSubmitted});
  set_actor(1, 2, "ALIVE");
  set_worker(1, kEndMs);
  set_worker(2);
  infer();
  EXPECT_EQ(outcome(call_id(2, 1)), "RUNNING");
  EXPECT_EQ(outcome(call_id(3, 1)), "OWNER_DIED");
  add_worker_report(call_id(2, 1));
  EXPECT_EQ(outcome(call_id(2, 1)), "FINISHED");
}

TEST_F(OrphanedTasks, AJobsEndIsTheCauseUnlessTheWorkerDiedWellBeforeIt) {
  add_job("02000000");
  const std::string of_other_job = task_id(9).replace(40, 8, "02000000");
  add({.id = of_other_job, .parent = driver_task_id("02000000")});
  add({.id = task_id(1), .state = kSubmitted});
  add({.id = task_id(2), .worker = 2});
  add({.id = task_id(3), .worker = 3});
  set_worker(2, kEndMs - 500);
  set_worker(3, kEndMs - 5000);
  finish_job(kEndMs);
  infer();
  EXPECT_EQ(outcome(task_id(1)), "JOB_ENDED");
  EXPECT_EQ(outcome(task_id(2)), "JOB_ENDED");
  EXPECT_EQ(outcome(task_id(3)), "WORKER_DIED");
  EXPECT_EQ(outcome(of_other_job), "RUNNING");
}

TEST_F(OrphanedTasks, ACallEndsWithTheJobOfItsCaller) {
  add_job("02000000");
  add({.id = call_id(1, 1), .parent = driver_task_id("02000000"), .state = kSubmitted});
  add({.id = call_id(2, 1), .state = kSubmitted});
  set_actor(1, 1, "ALIVE");
  finish_job(kEndMs, "02000000");
  infer();
  EXPECT_EQ(outcome(call_id(1, 1)), "JOB_ENDED");
  EXPECT_EQ(outcome(call_id(2, 1)), "PENDING_ARGS_AVAIL");
}

TEST_F(OrphanedTasks, ADetachedActorAndWhatItSubmittedOutliveTheJob) {
  set_actor(1, 1, "ALIVE", true);
  set_actor(2, 2, "PENDING_CREATION", true);
  set_worker(1);
  add({.id = call_id(1, 1), .worker = 1});
  add({.id = task_id(2), .parent = call_id(1, 1), .state = kSubmitted});
  add({.id = constructor_task_id(actor_id(2)), .state = kSubmitted});
  add({.id = task_id(3), .state = kSubmitted});
  finish_job(kEndMs);
  infer();
  EXPECT_EQ(outcome(call_id(1, 1)), "RUNNING");
  EXPECT_EQ(outcome(task_id(2)), "PENDING_ARGS_AVAIL");
  EXPECT_EQ(outcome(constructor_task_id(actor_id(2))), "PENDING_ARGS_AVAIL");
  EXPECT_EQ(outcome(task_id(3)), "JOB_ENDED");
}

TEST_F(OrphanedTasks, AKilledDriverFailsItsTasksUnlessTheirWorkersSawThemEnd) {
  for (const int number : {1, 2, 3}) add({.id = task_id(number), .worker = number});
  add_worker_report(task_id(2));
  add_worker_report(task_id(3), "KeyError: 'x'");
  end_job_silently(kEndMs, "SYSTEM_ERROR");
  infer();
  EXPECT_EQ(outcome(kDriver), "DRIVER_DIED");
  EXPECT_EQ(outcome(task_id(1)), "DRIVER_DIED");
  EXPECT_EQ(outcome(task_id(2)), "FINISHED");
  EXPECT_EQ(outcome(task_id(3)), "TASK_EXECUTION_EXCEPTION");
}

TEST_F(OrphanedTasks, NoTaskIsFailedIfTheDriverExitedBeforeSendingAllItsEvents) {
  add({.id = task_id(1), .worker = 1});
  add_worker_report(task_id(2));  // the driver's events about this one were all lost
  end_job_silently(kEndMs, "INTENDED_USER_EXIT");
  EXPECT_THAT(*unreported_driver_ends(*store_, kEndMs), testing::IsEmpty());
  EXPECT_THAT(*unreported_driver_ends(*store_, kLaterMs), testing::ElementsAre(kDriver));
  infer();
  EXPECT_EQ(outcome(task_id(1)), "not listed");
  EXPECT_EQ(outcome(task_id(2)), "FINISHED");
  add({.id = task_id(3), .state = kSubmitted});  // an agent was behind
  infer();
  EXPECT_EQ(outcome(task_id(3)), "not listed");
  Notes notes;
  ASSERT_TRUE(note_stored_losses(*store_, Resource::Tasks, after(10s), notes));
  EXPECT_EQ(notes.lost, (std::map<std::string, std::int64_t>{{"job_tails_missing", 1},
                                                             {"tasks_dropped_by_workers", 2}}));
}

TEST_F(OrphanedTasks, AJobsEndWaitsUntilItIsKnownHowItsDriverExited) {
  const std::int64_t now_ms = unix_ms();
  add({.id = task_id(1), .state = kSubmitted});
  set_job(kJob, now_ms);
  infer({now_ms + 10'000});
  EXPECT_EQ(outcome(task_id(1)), "PENDING_ARGS_AVAIL");
  write_worker(driver_worker_id(kJob), node_id(1), 0, "");
  infer({now_ms + 10'000});
  EXPECT_EQ(outcome(task_id(1)), "PENDING_ARGS_AVAIL");
  end_job_silently(now_ms, "SYSTEM_ERROR");
  infer({now_ms + 10'000});
  EXPECT_EQ(outcome(task_id(1)), "DRIVER_DIED");
}

TEST_F(OrphanedTasks, AtShutdownOnlyEndedJobsCountAndWithoutAWait) {
  add({.id = task_id(1), .worker = 1, .node = 1});
  add({.id = task_id(2), .parent = task_id(1), .state = kSubmitted});
  set_worker(1, kEndMs - 5000);
  set_node(1, kEndMs - 5000);
  infer({.only_jobs = true});
  EXPECT_EQ(outcome(task_id(1)), "RUNNING");
  EXPECT_EQ(outcome(task_id(2)), "PENDING_ARGS_AVAIL");
  finish_job(kEndMs);
  infer({.only_jobs = true});
  EXPECT_EQ(outcome(task_id(1)), "JOB_ENDED");
  EXPECT_EQ(outcome(task_id(2)), "JOB_ENDED");
}

TEST_F(OrphanedTasks, ACheckOfOneTaskLeavesTheOthers) {
  for (const int number : {1, 2}) add({.id = task_id(number), .worker = 1});
  set_worker(1, kEndMs);
  infer({kLaterMs, task_id(2)});
  EXPECT_EQ(outcome(task_id(1)), "RUNNING");
  EXPECT_EQ(outcome(task_id(2)), "WORKER_DIED");
}

TEST_F(OrphanedTasks, MoreOrphansThanOneWriteHoldsAreAllEnded) {
  std::vector<TaskUpdate> tasks;
  for (int number = 0; number < 2500; ++number) tasks.push_back(sample_task(number, kRunning));
  ASSERT_TRUE(store_->apply(tasks));
  finish_job(kEndMs);
  infer();
  EXPECT_EQ(counts_by_state(*store_),
            (std::map<std::string, std::int64_t>{{"FAILED", 2500}, {"FINISHED", 1}}));
}

}  // namespace
}  // namespace rayscope
