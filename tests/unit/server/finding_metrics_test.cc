#include "server/finding_metrics.h"

#include <gmock/gmock.h>

#include <thread>

#include "api/fake_cluster.h"

namespace rayscope {
namespace {

class FindingGauges : public FakeCluster {
 protected:
  std::string scrape(FindingMetrics& metrics) {
    return metrics.scrape({&state, [](StateService*) {}});
  }

  // Returns the last scrape, which has `line` unless time ran out.
  std::string scrape_until(FindingMetrics& metrics, const std::string& line) {
    for (const Deadline deadline = after(30s);; std::this_thread::sleep_for(1ms)) {
      std::string text = scrape(metrics);
      if (text.find(line) != std::string::npos || Clock::now() > deadline) return text;
    }
  }

  const std::string checked = "rayscope_rule_unchecked{code=\"node-dead\"} 0\n";
  const std::string unchecked = "rayscope_rule_unchecked{code=\"node-dead\"} 1\n";
};

TEST_F(FindingGauges, CountTheDoctorsFindings) {
  add_node('1');
  add_row(Resource::Nodes, {{"node_id", node_id('2')},
                            {"state", "DEAD"},
                            {"live", 0},
                            {"end_time_ms", unix_ms()},
                            {"death_reason", "UNEXPECTED_TERMINATION"}});
  FindingMetrics metrics;
  EXPECT_EQ(scrape(metrics), "");
  EXPECT_THAT(
      scrape_until(metrics, checked),
      testing::ContainsRegex("rayscope_findings.code=\"node-dead\",severity=\"[a-z]+\". 1\n"));
}

TEST_F(FindingGauges, AnExceptionMarksTheRulesUncheckedUntilALaterCheckSucceeds) {
  std::atomic<bool> throws = false;
  FindingMetrics metrics(
      [&](StateService&) -> Result<Snapshot> {
        if (throws) throw std::runtime_error("a bug");
        return Snapshot();
      },
      20ms);
  EXPECT_THAT(scrape_until(metrics, checked), testing::HasSubstr(checked));
  throws = true;
  EXPECT_THAT(scrape_until(metrics, unchecked), testing::HasSubstr(unchecked));
  throws = false;
  EXPECT_THAT(scrape_until(metrics, checked), testing::HasSubstr(checked));
}

}  // namespace

}  // namespace rayscope
