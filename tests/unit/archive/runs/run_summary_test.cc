#include "archive/runs/run_summary.h"

#include "api/fake_cluster.h"
#include "archive/runs/run_fields.h"

namespace rayscope {
namespace {

class SummaryOfARun : public FakeCluster {
 protected:
  void add_job(int number, const std::string& status, const std::string& message = "") {
    add_row(Resource::Jobs, {{"job_id", fmt::format("{:02x}000000", number)},
                             {"submission_id", fmt::format("job-{}", number)},
                             {"entrypoint", "python a.py " + std::string(5000, 'x')},
                             {"status", status},
                             {"message", message},
                             {"start_time", 1000 * number}});
  }

  static TaskUpdate raised(int number, const std::string& function, const std::string& type) {
    TaskUpdate task = sample_task(number, kFailed, 1000, function);
    task.text[TaskText::ErrorType] = "TASK_EXECUTION_EXCEPTION";
    task.text[TaskText::ErrorMessage] =
        fmt::format("Traceback (most recent call last):\n  File \"a.py\", line 3, in {}\n{}: no\n",
                    function, type);
    return task;
  }

  RunSummary summary() { return *summarize_run(state, after(60s)); }
};

TEST_F(SummaryOfARun, KeepsAnEarlyFailureAmongManyJobs) {
  add_job(1, "FAILED", "The node was preempted. More follows.");
  for (int number = 2; number <= 80; ++number) add_job(number, "SUCCEEDED");
  const RunSummary run = summary();
  EXPECT_EQ(run.cause, "Job job-1 failed: The node was preempted");
  EXPECT_EQ(run.jobs.front().id(), "job-80");
  EXPECT_EQ(run.jobs_left_out, 80 - kMostJobs);
  EXPECT_LT(to_stored_summary(run).size(), 64 << 10);
}

TEST_F(SummaryOfARun, NamesALiveClustersDriverExceptionFromTheLastCheckAndMasksIt) {
  add_row(Resource::Jobs,
          {{"job_id", "01000000"},
           {"entrypoint", "python a.py https://me:hunter2hunter2@db/"},
           {"status", "FAILED"},
           {"message",
            "Its driver raised an exception.\n  File \"/a.py\", line 3, in main\n    f()\n"}});
  add_row(Resource::Findings,
          {{"finding_id", "0123456789abcdef"},
           {"code", "job-failed"},
           {"severity", "error"},
           {"summary", "Job 01000000 failed with OSError: https://me:hunter2hunter2@db/"}});
  const RunSummary run = summary();
  ASSERT_EQ(run.exceptions.size(), 1);
  EXPECT_EQ(run.exceptions[0].signature(), "OSError at a.py in main");
  EXPECT_EQ(run.cause, "Job 01000000 failed: OSError: https://me:<hidden>@db/");
  EXPECT_EQ(to_stored_summary(run).find("hunter2"), std::string::npos);
}

TEST_F(SummaryOfARun, FindsARareExceptionBehindAFloodAndCountsWhatItSkipped) {
  add_job(1, "RUNNING");
  std::vector<TaskUpdate> tasks = {raised(0, "rare", "OSError")};
  for (int number = 1; number < 3000; ++number)
    tasks.push_back(raised(number, "often", "KeyError"));
  add_tasks(tasks);
  const RunSummary run = summary();
  EXPECT_EQ(run.outcome, RunOutcome::Running);
  EXPECT_EQ(run.failed_tasks, 3000);
  ASSERT_EQ(run.exceptions.size(), 2);
  EXPECT_EQ(run.exceptions[1].signature(), "OSError at a.py in rare");
  EXPECT_EQ(run.exceptions[1].job, "job-1");
  EXPECT_EQ(run.failures_not_read, 1000);
  EXPECT_EQ(run.exceptions[0].count, 1999);
}

}  // namespace
}  // namespace rayscope
