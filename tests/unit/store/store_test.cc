#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>
#include <sys/inotify.h>

#include <random>

#include "base/compression.h"
#include "logs/scratch_folder.h"
#include "store/file/retention.h"
#include "store/logs/log_archive.h"
#include "store/sample_tasks.h"

namespace rayscope {
namespace {

using testing::ElementsAre;
using testing::Pair;

std::unique_ptr<Store> store_with(const std::vector<TaskUpdate>& updates) {
  auto store = *Store::open({});
  for (const TaskUpdate& update : updates) EXPECT_TRUE(store->apply({&update, 1}));
  return store;
}

RC_GTEST_PROP(Store, UpdatesMayRepeatAndComeInAnyOrder, (unsigned seed)) {
  std::vector<TaskUpdate> updates;
  for (int number = 0; number < 4; ++number) {
    updates.push_back(sample_task(number, kSubmitted, 1));
    updates.push_back({.task_id = updates.back().task_id, .source = TaskSource::Pushed});
    updates.back().transitions[kRunning] = 5;
    updates.push_back({.task_id = updates.back().task_id, .source = TaskSource::Inferred});
    updates.back().transitions[kFailed] = 7;
    if (number > 0) updates.push_back(sample_task(number, kFinished, 9));
  }
  std::mt19937 random(seed);
  for (int i = 0; i < 10; ++i) updates.push_back(updates[random() % updates.size()]);
  std::ranges::shuffle(updates, random);
  const auto store = store_with(updates);
  RC_ASSERT((counts_by_state(*store) ==
             std::map<std::string, std::int64_t>{{"FAILED", 1}, {"FINISHED", 3}}));
  for (const Record& task : stored_rows(*store, Resource::Tasks, {"start_time_ms"}))
    RC_ASSERT(task.integer("start_time_ms") == 5);
}

TEST(Store, KeepsAndUpdatesEveryDeclaredTaskColumn) {
  const auto store = *Store::open({});
  for (const int round : {100, 200}) {
    TaskUpdate update = sample_task(1, kRunning);
    std::map<std::string_view, Value> expected;
    for (std::size_t i = 0; i < update.text.size(); ++i)
      expected[TaskText::kColumns[i]] = *(update.text[i] = std::to_string(round + i));
    for (std::size_t i = 0; i < update.number.size(); ++i)
      expected[TaskNumber::kColumns[i]] = *(update.number[i] = round + i);
    ASSERT_TRUE(store->apply({&update, 1}));
    for (const auto& [column, value] : expected) {
      if (spec_of(Resource::Tasks).find(column) == nullptr) continue;
      EXPECT_EQ(stored_rows(*store, Resource::Tasks, {column}).at(0).value(column), value)
          << column;
    }
  }
  // A derived column without its SQL would fail here.
  for (const Column& column : spec_of(Resource::Tasks).columns)
    EXPECT_EQ(stored_rows(*store, Resource::Tasks, {column.name}).size(), 1) << column.name;
}

TEST(Store, AnAttemptWhoseEventsWereDroppedIsCountedAndNotShownAsPending) {
  const auto dropped = [](int number) {
    return TaskUpdate{sample_task(number, 1).task_id, 0, TaskSource::Dropped};
  };
  const auto store = store_with({sample_task(1, kRunning), dropped(1), dropped(1), dropped(2),
                                 dropped(3), sample_task(3, kFinished)});
  EXPECT_THAT(counts_by_state(*store), ElementsAre(Pair("FINISHED", 1)));
  EXPECT_TRUE(
      store->read(after(1s), [](Reader& reader) { EXPECT_EQ(reader.count_dropped_tasks(), 2); }));
}

TEST(Store, RetiringKeepsFailuresLongestAndCountsNothingTwice) {
  std::vector<TaskUpdate> updates = {sample_task(100, kFailed, 2), sample_task(101, kRunning, 2)};
  for (int number = 0; number < 20; ++number)
    updates.push_back(sample_task(number, kFinished, 10 + number));
  const auto store = store_with(updates);
  EXPECT_EQ(*store->trim(Resource::Tasks, 5), 17);
  for (TaskUpdate& update : updates) update.source = TaskSource::Gcs;
  EXPECT_TRUE(store->apply(updates));
  EXPECT_THAT(counts_by_state(*store),
              ElementsAre(Pair("FAILED", 1), Pair("FINISHED", 20), Pair("RUNNING", 1)));
  EXPECT_EQ(stored_rows(*store, Resource::Tasks, {"state"}).front().text("state"), "FAILED");

  // A task that a node held back during an outage is new to the store, however old it is.
  EXPECT_TRUE(store->apply(std::vector{sample_task(50, kFinished, 3)}));
  EXPECT_EQ(counts_by_state(*store)["FINISHED"], 21);
}

TEST(Store, RetentionByAgeSparesWhatIsLive) {
  const auto store = store_with(
      {sample_task(1, kFinished, 10), sample_task(2, kRunning, 10), sample_task(3, kFinished, 99)});
  EXPECT_TRUE(retire_older_than(*store, 50));
  EXPECT_EQ(stored_rows(*store, Resource::Tasks, {"state"}).size(), 2);
  EXPECT_THAT(counts_by_state(*store), ElementsAre(Pair("FINISHED", 2), Pair("RUNNING", 1)));
}

TEST(Store, ARecordingKeepsTheDeadThatRayForgetsAndEndsWithItsWriter) {
  const ScratchFolder folder;
  auto store = *Store::open({folder / "a", true, {{"last_seen_ms", 77}}});
  const auto actor = [](const char* id, const char* state) {
    return RowBuilder(Resource::Actors)
        .text("actor_id", id)
        .text("state", state)
        .flag("live", state[0] == 'A')
        .take();
  };
  for (const Row& row : {actor("a", "DEAD"), actor("b", "ALIVE")}) {
    EXPECT_TRUE(store->write({Resource::Actors, {&row, 1}, "", Clock::now(), true}));
  }
  const auto reading = *Store::open_to_read(folder / "a");
  EXPECT_EQ(stored_rows(*reading, Resource::Actors, {"state"}).at(1).text("state"), "ALIVE");
  store.reset();
  const Record last =
      stored_rows(*reading, Resource::Actors, {"state", "last_state", "last_seen_ms"}).at(1);
  EXPECT_EQ(last.text("state") + last.text("last_state"), "INTERRUPTEDALIVE");
  EXPECT_EQ(last.integer("last_seen_ms"), 77);
}

TEST(Store, NeverHasARollbackJournalForAKillToLeaveBehind) {
  const ScratchFolder folder;
  const FileDescriptor watch(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  ASSERT_GE(inotify_add_watch(watch.get(), folder.path().c_str(), IN_CREATE), 0);
  for (const int number : {1, 2}) {
    const auto store = *Store::open({folder / "a", true});
    EXPECT_TRUE(store->apply(std::vector{sample_task(number, kFinished)}));
    store->end_log();
    EXPECT_FALSE(store->apply(std::vector{sample_task(number + 10, kFinished)}));
    EXPECT_FALSE(std::filesystem::exists(folder / "a-wal"));
  }
  std::string created(65'536, '\0');
  ASSERT_GT(read(watch.get(), created.data(), created.size()), 0);
  EXPECT_TRUE(created.find("a-wal") != std::string::npos);
  EXPECT_TRUE(created.find("-journal") == std::string::npos);
  EXPECT_THAT(counts_by_state(**Store::open_to_read(folder / "a")),
              ElementsAre(Pair("FINISHED", 2)));
}

TEST(LogArchive, TakesEachByteOnceAndReadsTailsRangesAndGaps) {
  const auto store = *Store::open({});
  LogArchive archive(*store);
  const auto append = [&](std::int64_t offset, const std::string& bytes, bool after_gap = false) {
    return archive
        .append("folder",
                {{"inode", "a.log", offset, std::ssize(bytes), compress(bytes), after_gap}})
        ->front();
  };
  const auto read = [&](const LogRange& range) {
    std::string text;
    EXPECT_TRUE(archive.read("node", range, 1s, [&](std::string_view bytes) -> Status {
      text += bytes;
      return {};
    }));
    return text;
  };
  EXPECT_TRUE(archive.add_node("node", "folder"));
  EXPECT_EQ(append(0, "one\ntw"), 6);
  EXPECT_EQ(append(0, "one\ntw"), 6);
  EXPECT_EQ(append(9, "too early"), 6);
  EXPECT_EQ(append(6, "o\n"), 8);
  EXPECT_EQ(append(20, "three\n", true), 26);
  EXPECT_EQ(read({"a.log"}), "one\ntwo\nthree\n");
  EXPECT_EQ(read({"a.log", 1}), "three\n");
  EXPECT_EQ(read({"a.log", 2}), "two\nthree\n");
  EXPECT_EQ(read({"a.log", -1, 2, 7}), "e\ntwo");
  EXPECT_EQ(*archive.missing_bytes("node", {"a.log"}, after(1s)), 12);
  EXPECT_EQ(*archive.missing_bytes("node", {"a.log", -1, 0, 8}, after(1s)), 0);
}

}  // namespace
}  // namespace rayscope
