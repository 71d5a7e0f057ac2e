// The cases that cannot be staged on a machine without GPUs, or only by waiting for minutes.

#include <gmock/gmock.h>

#include "doctor/evidence/activity.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::int64_t kLookMs = 500'000'000;
constexpr std::int64_t kStoppedMs = kLookMs - 40'000;

struct ProcessRules : testing::Test {
  ProcessRules() {
    snapshot.now_ms = snapshot.tasks_as_of_ms = kLookMs;
    snapshot.nodes["n"] = {
        .id = "n", .memory_used = 10'000'000'000, .memory_total = 100'000'000'000};
  }

  // An actor of the class Rank whose call `run` has long stood still in `function`.
  ThreadStack& add_rank(const std::string& function, ThreadWait wait) {
    const std::int64_t pid = std::ssize(snapshot.actors) + 1;
    const std::string id = std::to_string(pid);
    snapshot.actors[id] = {.id = id,
                           .class_name = "Rank",
                           .name = "rank" + id,
                           .state = "ALIVE",
                           .job_id = "j",
                           .node_id = "n",
                           .pid = pid};
    snapshot.running.push_back({.id = "t" + id,
                                .name = "Rank.run",
                                .function = "Rank.run",
                                .type = "ACTOR_TASK",
                                .state = "RUNNING",
                                .job_id = "j",
                                .actor_id = id,
                                .start_ms = kStoppedMs - 100'000});
    process(pid) = {.node_id = "n",
                    .pid = pid,
                    .kind = "WORKER",
                    .sampled_ms = kLookMs,
                    .quiet_since_ms = kStoppedMs,
                    .cpu_percent = 0};
    ProcessStack& stack = snapshot.stacks[{"n", pid}] = {"n", pid, kLookMs, true};
    return stack.threads.emplace_back(
        ThreadStack{.id = pid,
                    .name = "MainThread",
                    .frames = {{function, "a.py", 2},
                               {"Rank.run", "a.py", 9},
                               {"main_loop", "ray/_private/worker.py", 1, FrameOrigin::Ray}},
                    .wait = wait,
                    .same_since_ms = kStoppedMs,
                    .quiet_since_ms = kStoppedMs,
                    .parked_since_ms = kStoppedMs});
  }

  void add_rank_that_spins_on_its_gpu() {
    ThreadStack& thread = add_rank("loss_item", ThreadWait::None);
    thread.is_working = true;
    thread.quiet_since_ms = thread.parked_since_ms = process(thread.id).quiet_since_ms = 0;
    process(thread.id).gpu_memory = 1 << 30;
  }

  ProcessFact& process(std::int64_t pid) { return snapshot.processes[{"n", pid}]; }

  std::vector<std::string> alarms() {
    std::vector<std::string> found;
    for (const Finding& finding : diagnose(snapshot).findings) {
      if (finding.severity != Severity::Info)
        found.push_back(finding.code + ": " + finding.summary);
    }
    return found;
  }

  Snapshot snapshot;
};

TEST_F(ProcessRules, RanksThatSpinOnTheirGpusWaitForTheOneThatIsStill) {
  for (int rank = 0; rank < 3; ++rank) add_rank_that_spins_on_its_gpu();
  EXPECT_THAT(alarms(), IsEmpty());
  add_rank("next_batch", ThreadWait::Input);
  EXPECT_THAT(
      alarms(),
      ElementsAre(HasSubstr(
          "3 of 4 Rank actors wait in loss_item, while actor Rank 'rank4' (4) is in next_batch")));
  for (int pid = 1; pid <= 3; ++pid) process(pid).gpu_memory = 0;
  EXPECT_THAT(alarms(), IsEmpty()) << "without a GPU, they may simply be computing";
}

TEST_F(ProcessRules, AnActorIsIdleIfOnlyRaysOwnThreadsWork) {
  ThreadStack& main = add_rank("", ThreadWait::Input);
  main.frames = {main.frames.back()};
  main.is_working = true;
  main.quiet_since_ms = 0;
  snapshot.running.clear();
  snapshot.stacks[{"n", 1}].threads.push_back(
      {.id = 2,
       .frames = {{"run", "ray/_private/gc_collect_manager.py", 1, FrameOrigin::Ray}},
       .is_working = true});
  process(1).cpu_percent = 9;
  const WorkerViews workers = view_workers(snapshot);
  EXPECT_EQ(activity_between_calls(worker_of(workers, snapshot.actors["1"])), Activity::Idle);
}

TEST_F(ProcessRules, ASleepThatEndsSoonIsNoHang) {
  add_rank("barrier", ThreadWait::Socket);
  ThreadStack& sleeper = add_rank("upload", ThreadWait::Sleep);
  sleeper.wakes_at_ms = kLookMs + 50'000;
  EXPECT_THAT(alarms(), IsEmpty());
  sleeper.wakes_at_ms = kLookMs + 3'600'000;
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("peers-waiting")));
}

TEST_F(ProcessRules, ARankWhoseChildWorksIsNoHang) {
  add_rank("barrier", ThreadWait::Socket);
  add_rank("upload", ThreadWait::Child);
  process(50) = {.node_id = "n", .pid = 50, .root_pid = 2, .kind = "CHILD"};
  EXPECT_THAT(alarms(), IsEmpty());
  process(50).quiet_since_ms = kStoppedMs;
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("waiting for a child process")));
}

TEST_F(ProcessRules, ConsumersOfAQueueAreNotWaitingForEachOther) {
  for (int consumer = 0; consumer < 3; ++consumer) {
    std::vector<StackFrame>& frames = add_rank("next_item", ThreadWait::Input).frames;
    frames.insert(frames.begin(),
                  {"Queue.get", "multiprocessing/queues.py", 1, FrameOrigin::Python});
  }
  add_rank("call_slow_service", ThreadWait::Socket);
  EXPECT_THAT(alarms(), IsEmpty());
}

TEST_F(ProcessRules, ARankThatNeverStartedIsNamed) {
  add_rank("init_process_group", ThreadWait::Socket);
  add_rank("init_process_group", ThreadWait::Socket);
  EXPECT_THAT(alarms(), IsEmpty());
  snapshot.actors["9"] = {.id = "9", .class_name = "Rank", .state = "RESTARTING", .job_id = "j"};
  EXPECT_THAT(
      alarms(),
      testing::Contains(HasSubstr(
          "2 of 3 Rank actors wait in init_process_group, while actor Rank (9) is RESTARTING")));
}

TEST_F(ProcessRules, ASlowLeakIsAnAlarmOnceItHasLastedLongEnough) {
  add_rank("step", ThreadWait::Sleep);
  process(1).memory_rise = {kLookMs - 600'000, 0, 5'000'000};
  EXPECT_THAT(alarms(), IsEmpty());
  process(1).memory_rise.since_ms = kLookMs - 3 * 3'600'000;
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("its node runs out in 4h43m")));
  process(1).memory_includes_objects = true;
  EXPECT_THAT(alarms(), IsEmpty());
}

TEST_F(ProcessRules, AStoppedProcessIsNotTakenForALockCycle) {
  add_rank("take", ThreadWait::Lock);
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("lock-cycle")));
  process(1).is_stopped = true;
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("was stopped by a signal or a debugger")));
}

TEST_F(ProcessRules, AFindingKeepsItsIdentityWhileItsFiguresChange) {
  add_rank("step", ThreadWait::Socket);
  const std::string identity = diagnose(snapshot).findings.at(0).identity;
  snapshot.running[0].id = "the next call";
  snapshot.stacks.begin()->second.taken_ms += 5000;
  EXPECT_EQ(diagnose(snapshot).findings.at(0).identity, identity);
  snapshot.stacks.begin()->second.threads[0].frames[0].function = "elsewhere";
  EXPECT_NE(diagnose(snapshot).findings.at(0).identity, identity);
}

}  // namespace
}  // namespace rayscope
