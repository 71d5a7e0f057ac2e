#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <random>
#include <thread>

#include "logs/scratch_folder.h"
#include "ray/tasks/pushed_tasks.h"
#include "simulation/task_events.h"
#include "state/query/pager.h"
#include "store/sample_tasks.h"
#include "store/tasks/task_queue.h"

namespace rayscope {
namespace {

using Counts = std::map<std::string, std::int64_t>;
using simulation::TaskStage;

const ResourceSpec& tasks() {
  return spec_of(Resource::Tasks);
}

std::vector<Row> all_rows(Store& store, const Query& query) {
  std::vector<Row> rows;
  RC_ASSERT(store.read(after(1min), [&](Reader& reader) { rows = reader.select(query).rows; })
                .has_value());
  return rows;
}

// Every column that does not depend on the time of asking.
std::vector<Row> whole_state(const std::vector<std::string>& requests) {
  const auto store = *Store::open({});
  for (const std::string& request : requests)
    RC_ASSERT(decode_pushed_tasks(request, {}, [&](auto part) {
                return store->apply(part);
              }).has_value());
  return all_rows(*store, {{&tasks()},
                           columns_without(tasks(), column_flags::kComputed),
                           {{&tasks().column("task_id")}},
                           kMaxPageRows});
}

TaskUpdate any_update(std::mt19937& random) {
  constexpr std::array kStates = {kSubmitted, kRunning, kFinished, kFailed};
  const int number = static_cast<int>(random() % 30);
  TaskUpdate update =
      sample_task(number, kStates.at(random() % kStates.size()),
                  1 + static_cast<std::int64_t>(random() % 50), fmt::format("f{}", number % 3));
  update.source = static_cast<TaskSource>(random() % 8 % 5 % 4);
  if (random() % 4 == 0) update.text = {};
  return update;
}

RC_GTEST_PROP(Properties, AnyOrderOrRepetitionOfEventsGivesTheSameState, (unsigned seed)) {
  simulation::TaskEvents events(simulation::ClusterSize(100));
  std::vector<std::string> requests;
  for (const TaskStage stage :
       {TaskStage::Ended, TaskStage::Running, TaskStage::Queued, TaskStage::Ended}) {
    const auto reports = events.next(2, stage);
    requests.insert(requests.end(), {reports.by_owner, reports.by_workers});
  }
  const std::vector<Row> expected = whole_state(requests);
  RC_ASSERT(expected.size() == 8U);
  std::mt19937 random(seed);
  for (int i = 0; i < 4; ++i)
    requests.push_back(requests[random() % requests.size()] + requests[random() % requests.size()]);
  std::ranges::shuffle(requests, random);
  RC_ASSERT(whole_state(requests) == expected);
}

RC_GTEST_PROP(Properties, KeptCountsEqualARecount, (unsigned seed)) {
  const auto store = *Store::open({});
  std::mt19937 random(seed);
  for (int step = 0; step < 60; ++step) {
    RC_ASSERT(store->apply(std::vector{any_update(random), any_update(random)}).has_value());
    if (random() % 20 == 0) RC_ASSERT(store->trim(Resource::Tasks, 10).has_value());
  }
  std::map<Row, std::int64_t> recount;
  for (const Row& row : all_rows(*store, {{&tasks()}, columns_named(tasks(), {"name", "state"})}))
    ++recount[row];
  Count all;
  std::map<Row, std::int64_t> kept;
  std::ignore = store->read(after(1min), [&](Reader& reader) {
    all = reader.count({&tasks()});
    for (const auto& [key, count] : recount) {
      Selection same{&tasks()};
      same.where("name", Operator::Equal, key[0]).where("state", Operator::Equal, key[1]);
      kept[key] = reader.count(same).stored;
    }
  });
  RC_ASSERT(kept == recount);
  RC_ASSERT(all.stored == std::ssize(stored_rows(*store, Resource::Tasks, {"state"})));
}

RC_GTEST_PROP(Properties, PagingEqualsOneScanWhileTasksChange, (unsigned seed)) {
  const auto store = *Store::open({});
  std::mt19937 random(seed);
  const auto progress = [&](int numbers) {
    const int number = static_cast<int>(random() % numbers);
    return store->apply(std::vector{sample_task(number, random() % 2 == 0 ? kRunning : kFinished, 5,
                                                fmt::format("f{}", number % 3))});
  };
  for (int i = 0; i < 40; ++i) RC_ASSERT(progress(30).has_value());
  constexpr std::array kSorts = {"", "state", "-name,task_id", "-live"};
  Query query{{&tasks()},
              columns_named(tasks(), {"task_id"}),
              *parse_sort(tasks(), kSorts.at(random() % kSorts.size()))};
  if (random() % 2 == 0) query.selection.where("name", Operator::NotEqual, "f1");
  const std::vector<Row> scanned = all_rows(*store, query);

  query.limit = 1 + static_cast<std::int64_t>(random() % 7);
  Pager pager;
  std::vector<Row> paged;
  std::string position;
  do {
    Page page;
    Status status;
    std::ignore = store->read(after(1min), [&](Reader& reader) {
      status = pager.read(reader, query, position, true, page);
    });
    RC_ASSERT(status.has_value());
    paged.insert(paged.end(), page.rows.begin(), page.rows.end());
    position = page.next;
    RC_ASSERT(progress(60).has_value());
  } while (!position.empty());
  RC_ASSERT(paged == scanned);
}

TEST(TaskQueue, StoresTheBatchesOfManyThreadsOnceEachWhileOthersRead) {
  const ScratchFolder folder;
  const auto store = *Store::open({folder / "store", true});
  TaskQueue queue(*store);
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 6; ++thread) {
    threads.emplace_back([&, thread] {
      std::vector<TaskUpdate> updates;
      for (int i = 0; i < (thread < 2 ? 3000 : 10); ++i)
        updates.push_back(sample_task(thread * 10'000 + i, kFinished));
      EXPECT_TRUE(queue.apply(updates));
      EXPECT_GE(counts_by_state(*store)["FINISHED"], std::ssize(updates));
    });
  }
  threads.clear();
  EXPECT_EQ(counts_by_state(*store), (Counts{{"FINISHED", 6040}}));
}

TEST(Store, RetiresMoreThanOneTransactionMay) {
  const auto store = *Store::open({});
  std::vector<TaskUpdate> updates;
  for (int i = 0; i < 60'500; ++i) updates.push_back(sample_task(i, kFinished, 10 + i));
  ASSERT_TRUE(store->apply(updates));
  EXPECT_EQ(*store->trim(Resource::Tasks, 100), 60'400);
  EXPECT_EQ(stored_rows(*store, Resource::Tasks, {"end_time_ms"}).front().integer("end_time_ms"),
            60'410);
  EXPECT_EQ(counts_by_state(*store), (Counts{{"FINISHED", 60'500}}));
}

}  // namespace
}  // namespace rayscope
