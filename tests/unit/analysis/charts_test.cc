#include "analysis/charts.h"

#include <gmock/gmock.h>

#include "api/fake_cluster.h"
#include "store/series/samples.h"

namespace rayscope {
namespace {

using Charts = FakeCluster;

TEST_F(Charts, TheAxisCoversTheClustersLifeInFewSteps) {
  const std::int64_t start_ms = unix_ms() - 3'600'000;
  add_node('1', start_ms);
  const TimeAxis whole = *chart_axis(state, std::nullopt, after(1min));
  EXPECT_EQ(whole.period.from, start_ms);
  EXPECT_EQ(whole.step_ms, 32'000);
  const TimeAxis last_minute = *chart_axis(state, 60'000, after(1min));
  EXPECT_EQ(last_minute.period.to - last_minute.period.from, 60'000);
  EXPECT_EQ(last_minute.step_ms, 1000);
}

TEST_F(Charts, ThroughputCountsOnlyTheFailuresThatAreFinal) {
  TaskUpdate cancelled = ran(4, 1000, 2100, kFailed);
  cancelled.text[TaskText::ErrorType] = "TASK_CANCELLED";
  TaskUpdate retry = ran(5, 2200, 2300);
  retry.attempt = 1;
  add_tasks({ran(1, 1000, 1500), ran(2, 1000, 1999), ran(3, 1000, 2000, kFailed), cancelled,
             ran(5, 1000, 2100, kFailed), retry, ran(6, 1000, 9000)});
  const auto chart =
      throughput_chart(state, {&spec_of(Resource::Tasks)}, {{1000, 2500}, 1000}, after(1min));
  ASSERT_TRUE(chart);
  EXPECT_THAT(chart->content,
              testing::ElementsAre(testing::FieldsAre(1000, 2, 0), testing::FieldsAre(2000, 1, 1)));
}

TEST_F(Charts, OneFailureShowsAmongManyTasksAlsoAfterRetention) {
  std::vector<TaskUpdate> tasks = {ran(0, 1000, 20'500, kFailed)};
  for (int i = 1; i <= 40'000; ++i) tasks.push_back(ran(i, 999 + i, 999 + i));
  add_tasks(tasks);
  const auto totals = [&](const Selection& selection) {
    const auto chart = *throughput_chart(state, selection, {{1000, 41'000}, 1000}, after(1min));
    std::int64_t finished = 0;
    for (const TaskStep& step : chart.content) finished += step.finished;
    return std::tuple(finished, chart.content.at(19).failed, chart.notes.lost.size());
  };
  const Selection all{&spec_of(Resource::Tasks)};
  const Selection filtered = Selection(all).where("attempt_number", Operator::Equal, 0);
  EXPECT_THAT(totals(all), testing::FieldsAre(40'000, 1, 0));
  EXPECT_THAT(totals(filtered), testing::FieldsAre(40'000, 1, 0));
  ASSERT_TRUE(store->trim(Resource::Tasks, 1001));
  EXPECT_THAT(totals(all), testing::FieldsAre(40'000, 1, 0));
  EXPECT_THAT(totals(filtered), testing::FieldsAre(1000, 1, 1));
}

TEST_F(Charts, TheNodeChartAddsUpTheNodesOrShowsOne) {
  add_node('1');
  add_node('2');
  ASSERT_TRUE(sample_nodes(*store, std::vector<ResourceSample>{{node_id('1'), "CPU", 1, 4},
                                                               {node_id('2'), "CPU", 2, 8}}));
  const auto cpus = [&](const std::string& target) {
    return number_of(member(elements(member(get(target), "resources")).at(0), "cpu_total"));
  };
  EXPECT_EQ(cpus("/api/v1/samples"), 12);
  EXPECT_EQ(cpus("/api/v1/samples?node=127.0.0.2"), 8);
}

}  // namespace

}  // namespace rayscope
