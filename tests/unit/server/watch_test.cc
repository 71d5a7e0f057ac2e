#include <gmock/gmock.h>

#include <thread>

#include "api/fake_cluster.h"
#include "base/units.h"
#include "doctor/history/past_checks.h"
#include "server/watch/finding_metrics.h"
#include "server/watch/notifier.h"

namespace rayscope {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::int64_t kNightMs = 1'767'236'400'000;  // 2026-01-01 03:00:00 UTC

Finding disk_finding(Severity severity, const std::string& summary = "Full.") {
  return {.code = "disk-pressure",
          .severity = severity,
          .summary = summary,
          .jobs = {"01000000"},
          .identity = "disk"};
}

class Episodes : public FakeCluster {
 protected:
  // Makes a check every 5 s for this long, as a server would.
  void check_for(std::int64_t seconds, const Diagnosis& diagnosis,
                 const std::set<std::string>& ended_jobs = {}) {
    for (const std::int64_t end_ms = now_ms + seconds * 1000; now_ms < end_ms; now_ms += 5000) {
      const EpisodeBook::Changes changes = book.update(diagnosis, ended_jobs, now_ms);
      for (const Episode& episode : changes.to_store)
        write(Resource::Findings, episode_row(episode));
      for (const Episode& episode : changes.to_report)
        write(Resource::FindingReports, report_row(episode));
      write(Resource::Checks, check_row({kNightMs, now_ms, diagnosis.unchecked}));
    }
  }

  void write(Resource resource, const Row& row) {
    ASSERT_TRUE(store->write({resource, std::span(&row, 1), "", Clock::now()}));
  }

  std::vector<std::string> states() {
    std::vector<std::string> found;
    const Json answer = get("/api/v1/findings?sort=start_time");
    for (const Json& row : elements(member(answer, "rows")))
      found.push_back(
          fmt::format("{} {}", text_of(member(row, "severity")), text_of(member(row, "state"))));
    return found;
  }

  std::string summary_at(const std::string& time) {
    const Json answer = get("/api/v1/doctor?at=" + percent_encode(time));
    return elements(member(answer, "findings")).empty() ? "none"
                                                        : at(answer, "/findings/0/summary");
  }

  const Diagnosis alarm{{disk_finding(Severity::Warning)}};
  std::int64_t now_ms = kNightMs;
  EpisodeBook book{{}};
};

TEST_F(Episodes, OneThatKeepsComingBackStopsFlapping) {
  for (int round = 0; round < 10; ++round) {
    check_for(10, alarm);
    check_for(60, {});
  }
  EXPECT_THAT(states(), ElementsAre("warning CLOSED", "warning OPEN"));
  check_for(70, {});
  EXPECT_THAT(states(), ElementsAre("warning CLOSED", "warning CLOSED"));
}

TEST_F(Episodes, OneStaysOpenWhileItsRuleIsBlindUnlessItsJobEnds) {
  const Diagnosis blind{.blind = {"disk-pressure"}};
  check_for(10, alarm);
  check_for(600, blind);
  EXPECT_THAT(states(), ElementsAre("warning OPEN"));
  check_for(40, blind, {"01000000"});
  EXPECT_THAT(states(), ElementsAre("warning CLOSED"));
}

TEST_F(Episodes, AnAlarmThatGetsWorseIsOneEpisodeAndAnInfoIsAnother) {
  for (const Severity severity : {Severity::Info, Severity::Warning, Severity::Error})
    check_for(10, {{disk_finding(severity)}});
  EXPECT_THAT(states(), ElementsAre("info CLOSED", "error OPEN"));
}

TEST_F(Episodes, APastTimeHasTheEvidenceOfThatTime) {
  check_for(120, {});
  check_for(120, {{disk_finding(Severity::Warning, "Early.")}});
  check_for(600, {{disk_finding(Severity::Warning, "Late.")}});
  check_for(300, {.unchecked = {{"node-dead", "the GCS is down"}}});
  EXPECT_EQ(summary_at("2026-01-01 03:01Z"), "none");
  EXPECT_EQ(summary_at("2026-01-01 03:02Z"), R"("Early.")");
  EXPECT_EQ(summary_at("2026-01-01 04:12+01:00"), R"("Late.")");
  EXPECT_EQ(summary_at("2026-01-01 03:14:00Z"), "none");
  EXPECT_THAT(ask(state, "/api/v1/doctor?at=2026-01-01T05:00Z").text,
              HasSubstr("no check was made at"));
  EXPECT_THAT(ask(state, "/api/v1/doctor?at=teatime").text, HasSubstr("is not a time"));
  EXPECT_EQ(at(get("/api/v1/doctor?at=2026-01-01T03:02Z&ignore=disk-pressure"), "/findings"), "[]");
}

TEST_F(Episodes, TheGaugesAreThoseOfTheLatestCheck) {
  const std::string series = "rayscope_findings{code=\"disk-pressure\",severity=\"warning\"} ";
  EXPECT_EQ(finding_gauges(recorded), "");
  check_for(10, alarm);
  EXPECT_THAT(finding_gauges(recorded), HasSubstr(series + "1\n"));
  check_for(5, {.unchecked = {{"node-dead", "the GCS is down"}}});
  EXPECT_THAT(finding_gauges(recorded), HasSubstr(series + "0\n"));
  EXPECT_THAT(finding_gauges(recorded),
              HasSubstr("rayscope_rule_unchecked{code=\"node-dead\"} 1\n"));
  EXPECT_THAT(finding_gauges(recorded),
              HasSubstr("rayscope_rule_unchecked{code=\"deadlock\"} 0\n"));
  EXPECT_THAT(finding_gauges(state), HasSubstr("rayscope_rule_unchecked{code=\"deadlock\"} 1\n"))
      << "a live server's checks are overdue";
}

TEST(TimeOfDay, IsTheLatestSuchTime) {
  const auto minutes = [](std::string_view text) {
    return (parse_time_span(text, 0, kNightMs).value().first_ms - kNightMs) / 60'000;
  };
  EXPECT_EQ(minutes("02:50Z"), -10);
  EXPECT_EQ(minutes("3:10z"), 10 - 24 * 60);
  EXPECT_EQ(minutes("16:55+14:00"), -5);
  EXPECT_EQ(minutes("14:55-12:00"), -5);
  EXPECT_FALSE(parse_time_span("25:00", 0, kNightMs));
}

class Notifying : public testing::Test {
 protected:
  Notifier::Links links() {
    return {[this](const std::string& body) -> Status {
              const MutexLock lock(mutex_);
              if (!failures_.empty())
                return Error{
                    *std::exchange(failures_, {failures_.begin() + 1, failures_.end()}).begin(),
                    "no"};
              events_.emplace_back(text_of(member(*parse_json(body), "event")));
              return {};
            },
            [this]() -> Result<std::string> { return saved(); },
            [this](const std::string& text) -> Status {
              const MutexLock lock(mutex_);
              saved_ = text;
              return {};
            },
            [](const std::string&) {}};
  }

  void fail_first(std::vector<ErrorKind> kinds) {
    const MutexLock lock(mutex_);
    failures_ = std::move(kinds);
  }

  std::string saved() {
    const MutexLock lock(mutex_);
    return saved_;
  }

  // The posts so far, once the list of open alarms has been saved as empty or not.
  std::vector<std::string> events_when(bool is_open, std::size_t at_least) {
    for (const Deadline deadline = after(30s);; std::this_thread::sleep_for(1ms)) {
      const MutexLock lock(mutex_);
      if ((events_.size() >= at_least && (is_open ? saved_.size() > 2 : saved_ == "{}")) ||
          Clock::now() > deadline)
        return events_;
    }
  }

  const std::vector<Episode> open = {{"e", disk_finding(Severity::Error), 1000, 6000}};

 private:
  Mutex mutex_;
  std::vector<ErrorKind> failures_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::string> events_ ABSL_GUARDED_BY(mutex_);
  std::string saved_ ABSL_GUARDED_BY(mutex_);
};

TEST_F(Notifying, RetriesInOrder) {
  fail_first({ErrorKind::Unavailable, ErrorKind::Unavailable});
  Notifier notifier("s", links(), 1ms);
  notifier.update({}, 0);
  notifier.update({{"brief", disk_finding(Severity::Error), 500, 500}}, 500);
  notifier.update({}, 900);
  notifier.update(open, 6000);
  notifier.update(open, 11'000);
  notifier.update({}, 16'000);
  EXPECT_THAT(events_when(false, 2), ElementsAre("opened", "closed"));
}

TEST_F(Notifying, ARefusedPostDoesNotHoldUpTheNext) {
  fail_first({ErrorKind::InvalidArgument});
  Notifier notifier("s", links(), 1h);
  notifier.update({}, 0);
  notifier.update(open, 6000);
  notifier.update({}, 11'000);
  EXPECT_THAT(events_when(false, 1), ElementsAre("closed"));
}

TEST_F(Notifying, ARestartWithAnEmptyStoreRepeatsNothing) {
  {
    Notifier notifier("s", links());
    notifier.update(open, 6000);
    events_when(true, 1);
  }
  Notifier restarted("s", links());
  restarted.update({}, 100'000);
  restarted.update({{"new id", disk_finding(Severity::Error), 105'000, 110'000}}, 110'000);
  restarted.update({}, 200'000);
  EXPECT_THAT(events_when(false, 2), ElementsAre("opened", "closed"));
}

}  // namespace
}  // namespace rayscope
