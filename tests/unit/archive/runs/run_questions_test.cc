#include "archive/runs/run_questions.h"

#include <gmock/gmock.h>

#include "archive/runs/job_name.h"
#include "archive/runs/pruning.h"
#include "archive/runs/sample_runs.h"

namespace rayscope {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string column_of(const Json& answer, std::string_view key) {
  boost::json::array values;
  for (const Json& row : elements(member(answer, "rows"))) values.push_back(member(row, key));
  return to_json(values);
}

TEST(JobName, IsTheSameWhereOnlyTheNightDiffers) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases = {
      {"/venv/bin/python3.12 -u /tmp/x1/etl.py --day 2027-01-01", "etl.py --day *"},
      {"A=1 python -X dev -m pkg.train --out=s3://b/20270101/ --lr 0.1",
       "pkg.train --out=s3://b/*/ --lr 0.1"},
      {"bash  run.sh 2027-01-01T03:00:00Z 1798761600", "bash run.sh * *"},
      {"./go --id 123e4567-e89b-12d3-a456-426614174000 --rows 1000000", "go --id * --rows 1000000"},
      {"python -c print(1)", "python -c print(1)"},
      {"python a.py https://me:hunter2hunter2@db/", "a.py https://me:<hidden>@db/"},
      {" ", "(no command)"}};
  for (const auto& [command, name] : cases) EXPECT_EQ(job_name(command, {}, ""), name);
  const Json named = boost::json::object{{"job_name", "nightly"}};
  EXPECT_EQ(job_name("python a.py", named, "raysubmit_1"), "nightly");
  EXPECT_EQ(job_name("python a.py", named, "nightly"), "a.py");
}

TEST(RunQuestions, CountBeforeTheLimitAndTheOutcome) {
  const RunList list = list_of_runs({sample_summary(1000, 100, "FAILED"), sample_summary(2000),
                                     sample_summary(3000, 100, "FAILED"),
                                     sample_summary(4000, 100, "FAILED", "other.py")});
  const Json answer = list_runs(
      list, {{.outcomes = {RunOutcome::Failed}, .job = "etl.py"}, /*limit=*/1, /*offset=*/1});
  EXPECT_EQ(column_of(answer, "name"), R"(["session_1000"])");
  EXPECT_EQ(member(answer, "matched"), 2);
  EXPECT_EQ(member(answer, "total"), 4);
  EXPECT_EQ(member(member(answer, "outcomes"), "SUCCEEDED"), 1);
}

TEST(RunQuestions, CompareADurationWithEarlierGoodRunsWhateverTheFilter) {
  RunSummary half_written = sample_summary(4500, 1);
  half_written.state = RunState::HalfWritten;
  const RunList list = list_of_runs(
      {sample_summary(1000, 100), sample_summary(2000, 300), sample_summary(3000, 5, "FAILED"),
       sample_summary(4000, 900, "SUCCEEDED", "other.py"), half_written, sample_summary(5000, 300),
       sample_summary(6000, 5, "FAILED")});
  const Json answer = list_job_runs(list, {{.since_ms = 5000, .job = "etl.py"}});
  EXPECT_EQ(column_of(answer, "usual_duration_ms"), "[300,200]");
  EXPECT_EQ(column_of(answer, "change"), "[null,0.5]");
  EXPECT_EQ(last_good_run(list, list.find("session_5000")->summary.jobs[0])->run->name,
            "session_2000");
  EXPECT_FALSE(last_good_run(list, list.find("session_1000")->summary.jobs[0]));
}

TEST(RunQuestions, CountARunOnceForAnExceptionAndSayWhatWasNotSearched) {
  RunSummary first = sample_summary(1000);
  first.exceptions = {{"KeyError", "a.py:1 in f", "f", "old", "01000000", 2},
                      {"KeyError", "a.py:7 in f", "f", "old", "01000000", 1}};
  RunSummary second = sample_summary(2000);
  second.exceptions = {{"OSError", "", "g", "", "01000000", 50},
                       {"KeyError", "a.py:9 in f", "f", "new", "01000000", 4}};
  second.failures_not_read = 3;
  const Json answer = list_exceptions(list_of_runs({first, second}), {});
  EXPECT_EQ(column_of(answer, "signature"), R"(["KeyError at a.py in f","OSError in g"])");
  EXPECT_EQ(column_of(answer, "runs"), "[2,1]");
  EXPECT_EQ(column_of(answer, "count"), "[7,50]");
  EXPECT_EQ(column_of(answer, "message"), R"(["new",null])");
  EXPECT_THAT(to_json(member(answer, "warnings")), HasSubstr("Some failed tasks of 1 of the runs"));
}

TEST(Pruning, SparesWhatMayStillBeWrittenAndGoesOnToTheNextOldest) {
  constexpr std::int64_t kHourMs = 3'600'000;
  RunSummary lost = sample_summary(1000);
  lost.state = RunState::CutOff;
  lost.upload.is_finished = false;
  RunSummary live = sample_summary(2000);
  live.state = RunState::Recording;
  const RunList list = list_of_runs({lost, live, sample_summary(3000), sample_summary(4000)});
  const auto deleted = [&](const PruningRule& rule, std::int64_t now_ms) {
    std::vector<std::string> names;
    for (const ListedRun* run : plan_pruning(list, rule, now_ms).to_delete)
      names.push_back(run->name);
    return names;
  };
  EXPECT_THAT(deleted({.max_bytes = 3000}, kHourMs), ElementsAre("session_3000"));
  EXPECT_THAT(deleted({.max_bytes = 3000}, 2 * kHourMs), ElementsAre("session_1000"));
  EXPECT_THAT(deleted({.seen_before_ms = 4000}, 2 * kHourMs),
              ElementsAre("session_1000", "session_3000"));
}

TEST(Pruning, TakesARunThatCannotBeReadOnlyByItsState) {
  const RunList list = list_of_runs({RunSummary()});
  const auto plan = [&](const Fields& filter) {
    return plan_pruning(list, {.seen_before_ms = unix_ms(), .filter = *parse_run_filter(filter)},
                        unix_ms());
  };
  EXPECT_THAT(plan({{"outcome", "UNKNOWN"}}).spared, ElementsAre(HasSubstr("cannot be read")));
  EXPECT_EQ(plan({{"state", "UNREADABLE"}}).to_delete.size(), 1);
}

TEST(RunFilter, RefusesAListOfNothing) {
  for (const char* key : {"state", "outcome", "finding"})
    EXPECT_FALSE(parse_run_filter({{key, ","}}));
}

}  // namespace
}  // namespace rayscope
