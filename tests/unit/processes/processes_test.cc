#include <gmock/gmock.h>
#include <semaphore.h>

#include <thread>

#include "base/child_process.h"
#include "model/row_json.h"
#include "processes/node_processes.h"
#include "processes/process_names.h"
#include "processes/stack_tracker.h"

namespace rayscope {
namespace {

using testing::HasSubstr;

Records rows_of(const ProcessHistory& history) {
  Records rows;
  for (const Row& row : history.rows()) rows.push_back(whole_record(Resource::Processes, row));
  return rows;
}

TEST(ProcessHistory, AReusedPidIsAnotherProcess) {
  ProcessHistory history("n");
  history.add(1000, {{.pid = 7, .start_mark = 1, .cpu_seconds = 50, .memory = 900}});
  history.add(3000, {{.pid = 7, .start_mark = 1, .cpu_seconds = 51, .memory = 800}});
  history.add(5000, {{.pid = 7, .start_mark = 2, .cpu_seconds = 1, .memory = 10}});
  const Records rows = rows_of(history);
  ASSERT_EQ(rows.size(), 2);
  EXPECT_NE(rows[0].text("process_id"), rows[1].text("process_id"));
  EXPECT_EQ(rows[0].text("state"), "DEAD");
  EXPECT_EQ(rows[0].integer("cpu_percent"), 50);
  EXPECT_EQ(rows[0].integer("peak_memory"), 900);
  EXPECT_EQ(rows[1].integer("peak_memory"), 10);
  EXPECT_FALSE(rows[1].has("cpu_percent")) << "one reading gives no rate";
  EXPECT_FALSE(rows[1].has("quiet_since_ms"));
}

TEST(ProcessHistory, ShortLivedChildrenKeepAProcessFromBeingQuiet) {
  ProcessHistory history("n");
  for (int round = 0; round < 5; ++round)
    history.add(100'000 + round * 2500,
                {{.pid = 1}, {.pid = 2, .ended_children_cpu_seconds = 1.0 * round}});
  EXPECT_EQ(rows_of(history)[0].integer("quiet_since_ms"), 100'000);
  EXPECT_FALSE(rows_of(history)[1].has("quiet_since_ms"));
}

TEST(ProcessHistory, CollectingGarbageForRayIsNoWork) {
  ProcessHistory history("n");
  // The collector's thread is learnt of in the second round, when it has long been in use.
  history.add(100'000, {{.pid = 1, .cpu_seconds = 9}, {.pid = 2, .cpu_seconds = 9}});
  history.add(102'500, {{.pid = 1, .cpu_seconds = 9, .collector_cpu_seconds = 5},
                        {.pid = 2, .cpu_seconds = 9, .collector_cpu_seconds = 5}});
  history.add(105'000, {{.pid = 1, .cpu_seconds = 10, .collector_cpu_seconds = 6},
                        {.pid = 2, .cpu_seconds = 10, .collector_cpu_seconds = 5}});
  EXPECT_EQ(rows_of(history)[0].integer("quiet_since_ms"), 100'000);
  EXPECT_EQ(rows_of(history)[0].integer("cpu_percent"), 20);
  EXPECT_FALSE(rows_of(history)[1].has("quiet_since_ms"));
}

TEST(ProcessNames, SecretsInACommandAreHidden) {
  const auto shown = [](const std::vector<std::string>& words) {
    return command_for_display(words);
  };
  EXPECT_EQ(shown({"t", "--hf-token=abc", "--max-tokens", "5", "-v", "--password", "x y"}),
            "t --hf-token=<hidden> --max-tokens 5 -v --password <hidden>");
  EXPECT_EQ(shown({"sh", "-c", "A=1 AWS_SECRET_ACCESS_KEY='a b' run db.password=p"}),
            "sh -c A=1 AWS_SECRET_ACCESS_KEY=<hidden> run db.password=<hidden>");
  EXPECT_EQ(shown({"t", "--password=two words", "--key", "-abc"}),
            "t --password=<hidden> --key <hidden>");
  EXPECT_THAT(shown({"curl", "https://me:pw12345@host/"}), testing::Not(HasSubstr("pw12345")));
  EXPECT_EQ(name_of_command(std::vector<std::string>{"/v/bin/python3", "-u", "/a/train.py", "x"}),
            "python train.py");
}

TEST(GpuUse, IsZeroOnlyIfThatIsCertain) {
  const auto use_of_first = [](Figure percent, DeviceProcesses listed) {
    std::vector<ProcessReading> readings = {{.pid = 1}, {.pid = 2}};
    add_gpu_use({{.percent = percent, .processes = std::move(listed)}}, readings);
    return readings[0].gpu_percent.value_or(-1);
  };
  using Listed = std::map<int, AcceleratorUse>;
  EXPECT_EQ(use_of_first(80, Listed{{1, {.gpu_mib = 9}}}), 80);
  EXPECT_EQ(use_of_first(80, Listed{{1, {.gpu_percent = 5}}}), 5);
  EXPECT_EQ(use_of_first(80, Listed{{2, {}}}), 0);
  EXPECT_EQ(use_of_first(0, std::nullopt), 0);
  EXPECT_EQ(use_of_first(80, Listed{{31337, {}}}), -1) << "the host's pid may be any of ours";
  EXPECT_EQ(use_of_first(80, Listed()), -1);
  EXPECT_EQ(use_of_first(std::nullopt, std::nullopt), -1);
}

ThreadWait wait_of_a_thread_in(const std::function<void()>& block,
                               const std::function<void()>& release) {
  std::atomic<std::int64_t> id = 0;
  const std::jthread blocked([&] {
    id = gettid();
    block();
  });
  ThreadStack thread;
  for (const Deadline deadline = after(30s);
       thread.wait <= ThreadWait::None && Clock::now() < deadline;) {
    if (const auto probe = probe_thread({}, getpid(), id))
      identify_wait({}, getpid(), *probe, thread);
  }
  release();
  return thread.wait;
}

TEST(ThreadProbe, TellsALockFromAConditionVariable) {
  sem_t lock;
  sem_init(&lock, 0, 0);
  EXPECT_EQ(wait_of_a_thread_in([&] { sem_wait(&lock); }, [&] { sem_post(&lock); }),
            ThreadWait::Lock);
  std::mutex mutex;
  std::condition_variable changed;
  bool is_done = false;
  const auto wait = [&] {
    std::unique_lock held(mutex);
    changed.wait(held, [&] { return is_done; });
  };
  const auto finish = [&] {
    const std::scoped_lock held(mutex);
    is_done = true;
    changed.notify_all();
  };
  EXPECT_EQ(wait_of_a_thread_in(wait, finish), ThreadWait::Signal);
}

TEST(ThreadProbe, FindsTheHolderOfAFileLock) {
  constexpr std::string_view kLocks =
      "1: POSIX  ADVISORY  WRITE 4 08:01:9 0 EOF\n2: FLOCK  ADVISORY  WRITE 5 08:01:4 0 EOF\n"
      "2: -> FLOCK  ADVISORY  WRITE 6 08:01:4 0 EOF\n2:  -> FLOCK  ADVISORY  WRITE 7 08:01:4 0 "
      "EOF\n";
  EXPECT_EQ(file_lock_holder(kLocks, 7), 5);
  EXPECT_EQ(file_lock_holder(kLocks, 4), 0);
}

struct Tracking : testing::Test {
  ProcessStack look(StackRequest::Priority priority = StackRequest::Priority::Routine) {
    request.priority = priority;
    return tracker.look({request}, after(30s)).front();
  }

  std::unique_ptr<ChildProcess> child = *ChildProcess::start({"sh", "-c", "echo $$; read line"});
  StackRequest request{.pid = std::stoi(*child->read_some(after(30s)))};
  StackFrame frame{"f", "a.py", 1};
  int dumps = 0;
  std::function<void()> while_dumping = [] {};
  StackTracker tracker{{},
                       [this](const StackRequest&, Deadline) -> Result<std::vector<ThreadStack>> {
                         ++dumps;
                         while_dumping();
                         return std::vector<ThreadStack>{{.id = request.pid, .frames = {frame}}};
                       }};
};

TEST_F(Tracking, AThreadThatHasNotWokenNeedsNoSecondDump) {
  for (const Deadline deadline = after(30s);
       look().threads.at(0).wait != ThreadWait::Pipe && Clock::now() < deadline;) {
  }
  const ProcessStack first = look();
  const int before = dumps;
  const ProcessStack second = look();
  EXPECT_EQ(dumps, before);
  EXPECT_GT(second.threads.at(0).parked_since_ms, 0);
  EXPECT_EQ(second.threads.at(0).parked_since_ms, first.threads.at(0).parked_since_ms);
  look(StackRequest::Priority::Asked);
  EXPECT_EQ(dumps, before + 1);
}

TEST_F(Tracking, AnIdleStackIsNotKeptForAThreadThatHasSinceBegunACall) {
  frame = {"Worker.main_loop", "ray/_private/worker.py", 1, FrameOrigin::Ray};
  for (const Deadline deadline = after(30s);
       look().threads.at(0).wait != ThreadWait::Pipe && Clock::now() < deadline;) {
  }
  frame = {"serve", "a.py", 1};
  EXPECT_EQ(look().threads.at(0).frames.at(0), frame);
}

TEST_F(Tracking, AReusedPidIsNotRead) {
  request.started_by_ms = unix_ms() - 3'600'000;
  EXPECT_EQ(look().problem, "the process has ended, and another now has its pid");
  EXPECT_EQ(dumps, 0);
}

TEST_F(Tracking, AProcessThatEndsWhileItIsReadGivesNoStack) {
  while_dumping = [this] { child.reset(); };
  const ProcessStack stack = look();
  EXPECT_EQ(stack.problem, "the process has ended, while it was being read");
  EXPECT_TRUE(stack.threads.empty());
}

TEST(StackBudget, KeepsHalfForWhatIsUrgent) {
  int dumps = 0;
  StackTracker tracker({}, [&](const StackRequest&, Deadline) -> Result<std::vector<ThreadStack>> {
    ++dumps;
    return std::vector<ThreadStack>();
  });
  const auto dumps_for = [&](StackRequest::Priority priority) {
    dumps = 0;
    for (int i = 0; i < 2 * StackTracker::kDumpsInABurst; ++i)
      tracker.look({{.pid = getpid(), .priority = priority}}, after(30s));
    return dumps;
  };
  EXPECT_NEAR(dumps_for(StackRequest::Priority::Routine), StackTracker::kDumpsInABurst / 2, 20);
  EXPECT_NEAR(dumps_for(StackRequest::Priority::Urgent), StackTracker::kDumpsInABurst / 2, 20);
  EXPECT_EQ(dumps_for(StackRequest::Priority::Asked), 2 * StackTracker::kDumpsInABurst);
}

}  // namespace
}  // namespace rayscope
