#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>
#include <future>
#include <thread>

#include "logs/scratch_folder.h"
#include "state/sources/sources.h"
#include "state/tasks/retired_tasks.h"
#include "state/tasks/task_tally.h"
#include "store/connection.h"
#include "store/disk_hook.h"
#include "store/file/store_file.h"
#include "store/logs/log_archive.h"
#include "store/sample_tasks.h"
#include "store/tasks/task_counts.h"

namespace rayscope {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

constexpr std::int64_t kCap = 2 << 20;

// Each task has a unique name, and ends at the time of its number.
std::vector<TaskUpdate> tasks(int first, int count, std::size_t state, const char* error = "") {
  std::vector<TaskUpdate> updates;
  for (int number = first; number < first + count; ++number) {
    TaskUpdate& task = updates.emplace_back(sample_task(number, state, number + 2));
    task.text[TaskText::Name] = fmt::format("task-with-a-name-of-its-own-{}", number);
    if (state == kFailed) task.text[TaskText::ErrorType] = error;
  }
  return updates;
}

// Returns the most that the store had on disk meanwhile.
std::int64_t write(Store& store, const std::vector<TaskUpdate>& updates) {
  std::int64_t peak = 0;
  for (std::span left(updates); !left.empty();) {
    const std::size_t count = std::min<std::size_t>(100, left.size());
    EXPECT_TRUE(store.apply(left.first(count)));
    left = left.subspan(count);
    peak = std::max(peak, store_file_size(store.path()));
  }
  return peak;
}

std::int64_t rows_with(Store& store, const std::string& error_type) {
  return std::ranges::count_if(
      stored_rows(store, Resource::Tasks, {"error_type"}),
      [&](const Record& task) { return task.text("error_type") == error_type; });
}

std::int64_t number(Store& store, const std::string& sql) {
  std::int64_t value = -1;
  EXPECT_TRUE(
      store.read(after(10s), [&](Reader& reader) { value = reader.connection().number(sql); }));
  return value;
}

// While it exists, no file of this process can be written.
class NoRoom {
 public:
  NoRoom() : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit none{0, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &none);
  }
  ~NoRoom() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

class Recording : public testing::Test {
 protected:
  void add_log() {
    ASSERT_TRUE(LogArchive(*store_).append("folder", {{"inode", "a.log", 0, 5, "bytes"}}));
  }

  ScratchFolder folder_;
  std::string path_ = folder_ / "a";
  std::unique_ptr<Store> store_ = *Store::open({path_, true, {}, {kCap}});
};

TEST_F(Recording, UniqueNamesCostNeitherFailuresNorLogsNorTheCap) {
  add_log();
  write(*store_, tasks(0, 20, kFailed, "TASK_EXECUTION_EXCEPTION"));
  EXPECT_LE(write(*store_, tasks(100, 30'000, kFinished)), kCap);
  EXPECT_EQ(rows_with(*store_, "TASK_EXECUTION_EXCEPTION"), 20);
  EXPECT_EQ(number(*store_, "SELECT count(*) FROM log_chunks"), 1);
  EXPECT_THAT(counts_by_state(*store_), ElementsAre(Pair("FAILED", 20), Pair("FINISHED", 30'000)));

  Notes by_name;
  Notes by_function;
  EXPECT_TRUE(store_->read(after(10s), [&](Reader& reader) {
    note_folded_counts(reader, {"name"}, by_name);
    note_folded_counts(reader, {"func_or_class_name"}, by_function);
  }));
  EXPECT_GT(by_name.lost["task_names_retired"], 20'000);
  EXPECT_TRUE(by_function.lost.empty());
}

TEST_F(Recording, EndlessJobsAreFoldedToo) {
  std::vector<TaskUpdate> updates = tasks(0, 15'000, kFinished);
  for (TaskUpdate& task : updates) task.text[TaskText::JobId] = task.task_id;
  EXPECT_LE(write(*store_, updates), kCap);
  EXPECT_THAT(counts_by_state(*store_), ElementsAre(Pair("FINISHED", 15'000)));
  EXPECT_TRUE(store_->read(after(10s), [](Reader& reader) {
    EXPECT_GT(count_folded_tasks(reader.connection()).without_function_and_job, 0);
  }));
}

TEST_F(Recording, CancelledAndLeftBehindTasksGoBeforeFailures) {
  write(*store_, tasks(0, 1500, kFailed, "WORKER_DIED"));
  write(*store_, tasks(2000, 6000, kFailed, "JOB_ENDED"));
  write(*store_, tasks(8000, 6000, kFailed, "TASK_CANCELLED"));
  EXPECT_EQ(rows_with(*store_, "WORKER_DIED"), 1500);
  EXPECT_EQ(rows_with(*store_, "JOB_ENDED"), 0);

  // The GCS reports a deleted task again, and an equally old failure that the store has not seen.
  std::vector<TaskUpdate> read = {tasks(2000, 1, kFailed, "JOB_ENDED").front(),
                                  tasks(1600, 1, kFailed, "WORKER_DIED").front()};
  for (TaskUpdate& task : read) task.source = TaskSource::Gcs;
  write(*store_, read);
  EXPECT_THAT(counts_by_state(*store_), ElementsAre(Pair("FAILED", 13'501)));
}

TEST_F(Recording, DeletedAttemptsAreStillKnownToHaveBeenRetried) {
  std::vector<TaskUpdate> updates;
  for (int number = 0; number < 15'000; ++number) {
    updates.push_back(tasks(number, 1, kFailed, "WORKER_DIED").front());
    updates.emplace_back(tasks(number, 1, kFinished).front()).attempt = 1;
  }
  write(*store_, updates);
  ASSERT_LT(rows_with(*store_, "WORKER_DIED"), 15'000);
  for (const char* flag : {"superseded", "retried"})
    EXPECT_THAT(counts_by_state(*store_, flag), ElementsAre(Pair("FAILED", 15'000)));
  EXPECT_TRUE(store_->read(after(10s), [](Reader& reader) {
    const TaskTally tally = tally_tasks(reader).at("01000000");
    EXPECT_EQ(std::tuple(tally.finished, tally.retried, tally.failed),
              std::tuple(15'000, 15'000, 0));
  }));
}

TEST_F(Recording, AnAttemptStandsForItsTaskUntilALaterOneIsListed) {
  write(*store_, tasks(0, 1, kFailed, "WORKER_DIED"));
  TaskUpdate retry = sample_task(0, kRunning);
  retry.attempt = 1;
  write(*store_, {retry});
  EXPECT_THAT(counts_by_state(*store_, "superseded"), ElementsAre(Pair("FAILED", 1)));

  write(*store_, {{retry.task_id, retry.attempt, TaskSource::Dropped}});
  EXPECT_THAT(counts_by_state(*store_), ElementsAre(Pair("FAILED", 1)));
  EXPECT_THAT(counts_by_state(*store_, "superseded"), ElementsAre());
  EXPECT_THAT(counts_by_state(*store_, "retried"), ElementsAre(Pair("FAILED", 1)));
}

std::vector<TaskUpdate> as_attempt(std::int64_t attempt, std::vector<TaskUpdate> updates) {
  for (TaskUpdate& task : updates) task.attempt = attempt;
  return updates;
}

std::int64_t timed_runs(Store& store) {
  TaskTimes times;
  const ResourceSpec& spec = spec_of(Resource::Tasks);
  EXPECT_TRUE(store.read(after(10s), [&](Reader& reader) {
    reader.add_times({&spec}, spec.column("name"),
                     [&](const Value&) -> TaskTimes& { return times; });
  }));
  return times.runs();
}

TEST_F(Recording, ADeletedAttemptIsSupersededWhenItsTaskRunsAgain) {
  const auto run = [&](std::int64_t attempt, std::size_t state, int count) {
    for (int number = 0; number < count; ++number) {
      TaskUpdate task = sample_task(number, state, 100 * attempt + number + 10);
      task.attempt = attempt;
      task.transitions[kRunning] = 5;
      write(*store_, {task});
    }
  };
  run(0, kFinished, 10);
  ASSERT_EQ(*store_->trim(Resource::Tasks, 5), 5);
  run(1, kRunning, 10);
  EXPECT_THAT(counts_by_state(*store_, "superseded"), ElementsAre(Pair("FINISHED", 10)));
  EXPECT_EQ(timed_runs(*store_), 10);

  run(1, kFinished, 10);
  ASSERT_EQ(*store_->trim(Resource::Tasks, 0), 15);
  run(2, kFinished, 3);
  EXPECT_THAT(counts_by_state(*store_), ElementsAre(Pair("FINISHED", 23)));
  EXPECT_THAT(counts_by_state(*store_, "superseded"), ElementsAre(Pair("FINISHED", 13)));
  EXPECT_THAT(counts_by_state(*store_, "retried"), ElementsAre());
  EXPECT_EQ(timed_runs(*store_), 23);
}

TEST_F(Recording, ADeletedAttemptIsSupersededEvenIfItsNameWasDeletedToo) {
  write(*store_, tasks(0, 15'000, kFinished));
  ASSERT_EQ(
      number(*store_, "SELECT count(*) FROM strings WHERE text = 'task-with-a-name-of-its-own-3'"),
      0);
  write(*store_, as_attempt(1, tasks(0, 7, kFinished)));
  EXPECT_THAT(counts_by_state(*store_), ElementsAre(Pair("FINISHED", 15'007)));
  EXPECT_THAT(counts_by_state(*store_, "superseded"), ElementsAre(Pair("FINISHED", 7)));
}

TEST_F(Recording, ARetryThatIsReportedBeforeItsFailureSupersedesOnlyThat) {
  write(*store_, {sample_task(0, kFinished), sample_task(1, kFinished)});
  ASSERT_EQ(*store_->trim(Resource::Tasks, 0), 2);
  write(*store_, as_attempt(1, {sample_task(2, kFinished, 3000)}));
  write(*store_, {sample_task(2, kFailed, 2000)});
  EXPECT_THAT(counts_by_state(*store_), ElementsAre(Pair("FAILED", 1), Pair("FINISHED", 3)));
  EXPECT_THAT(counts_by_state(*store_, "superseded"), ElementsAre(Pair("FAILED", 1)));
}

TEST_F(Recording, AFloodOfFailuresKeepsTheCapAndAShortLog) {
  add_log();
  EXPECT_LE(write(*store_, tasks(0, 12'000, kFailed, "WORKER_DIED")), kCap);
  EXPECT_GT(rows_with(*store_, "WORKER_DIED"), 2000);
  EXPECT_EQ(number(*store_, "SELECT count(*) FROM log_chunks"), 1);
}

TEST_F(Recording, LiveTasksBeyondTheCapSpareFailuresAndGiveTheRoomBack) {
  write(*store_, tasks(0, 20, kFailed, "WORKER_DIED"));
  EXPECT_GT(write(*store_, tasks(100, 20'000, kRunning)), kCap);
  EXPECT_TRUE(store_->trim(Resource::Tasks, 1000));
  EXPECT_EQ(rows_with(*store_, "WORKER_DIED"), 20);
  write(*store_, tasks(100, 20'000, kFinished));
  for (const Deadline deadline = after(60s); store_file_size(path_) > kCap;) {
    ASSERT_LT(Clock::now(), deadline);
    ASSERT_TRUE(store_->set_facts({{"last_seen_ms", unix_ms()}}));
  }
  EXPECT_EQ(rows_with(*store_, "WORKER_DIED"), 20);
}

TEST_F(Recording, AWorkersReportOfADeletedTaskDoesNotStayForEver) {
  TaskUpdate late{sample_task(1, kRunning).task_id, 0, TaskSource::Pushed};
  late.transitions[kRunning] = 5;
  write(*store_, {late});
  write(*store_, tasks(100, 16'000, kFinished));
  EXPECT_EQ(number(*store_, "SELECT count(*) FROM task_rows WHERE live = 1"), 0);
}

TEST_F(Recording, ResumesWithAllThatHappenedWhileThereWasNoRoom) {
  add_log();
  write(*store_, tasks(0, 20, kFailed, "WORKER_DIED"));
  write(*store_, tasks(100, 2000, kFinished));
  write(*store_, tasks(3000, 10, kRunning));
  const auto reading = *Store::open_to_read(path_);
  const Row actor = RowBuilder(Resource::Actors).text("actor_id", "a").text("state", "DEAD").take();
  {
    const NoRoom no_room;
    write(*store_, tasks(3000, 5, kFinished));
    // So many that memory deletes and folds tasks that the file still has.
    write(*store_, tasks(4000, 15'000, kFinished));
    write(*store_, tasks(20'000, 3, kFailed, "OUT_OF_MEMORY"));
    EXPECT_TRUE(store_->write({Resource::Actors, {&actor, 1}, "", Clock::now(), true}));
  }
  EXPECT_THAT(store_->trouble(), HasSubstr("Recording stopped"));
  EXPECT_TRUE(reading->is_paused() && !reading->has_ended());

  store_->try_to_resume();
  EXPECT_TRUE(store_->is_recording() && !reading->is_paused());
  Notes notes;
  EXPECT_TRUE(note_stored_losses(*reading, Resource::Tasks, after(10s), notes));
  EXPECT_THAT(notes.warnings, ElementsAre());
  EXPECT_EQ(store_->trouble(), "");
  EXPECT_THAT(counts_by_state(*reading),
              ElementsAre(Pair("FAILED", 23), Pair("FINISHED", 17'005), Pair("RUNNING", 5)));
  EXPECT_EQ(rows_with(*reading, "WORKER_DIED"), 20);
  EXPECT_EQ(rows_with(*reading, "OUT_OF_MEMORY"), 3);
  for (const Record& task : stored_rows(*reading, Resource::Tasks, {"name", "task_id"})) {
    const std::string own = std::to_string(*parse_int(*from_hex(task.text("task_id"))));
    ASSERT_EQ(task.text("name"), "task-with-a-name-of-its-own-" + own);
  }
  EXPECT_EQ(number(*reading, "SELECT sum(stored) FROM task_counts"),
            number(*reading, "SELECT count(*) FROM task_rows"));
  EXPECT_EQ(number(*reading, "SELECT count(*) FROM state_changes"), 1);
  EXPECT_EQ(number(*reading, "SELECT count(*) FROM log_chunks"), 1);
}

// The hook stands for a disk that hangs: it returns only when another thread has done its work.
TEST_F(Recording, ADiskThatHangsDoesNotStopTheAnswersFromMemory) {
  {
    const DiskHook full_disk([] { return false; });
    write(*store_, tasks(0, 10, kFinished));
  }
  ASSERT_TRUE(store_->is_paused());
  std::shared_future<std::int64_t> meanwhile;
  const DiskHook hanging_disk([&, resumer = std::this_thread::get_id()] {
    if (std::this_thread::get_id() != resumer || meanwhile.valid()) return true;
    meanwhile =
        std::async(std::launch::async, [&] { return counts_by_state(*store_)["FINISHED"]; });
    EXPECT_EQ(meanwhile.wait_for(30s), std::future_status::ready);
    return true;
  });
  store_->try_to_resume();
  ASSERT_TRUE(meanwhile.valid());
  EXPECT_EQ(meanwhile.get(), 10);
  EXPECT_FALSE(store_->is_paused());
  store_.reset();  // its thread must end before the hook does
}

TEST_F(Recording, WritesFromOtherThreadsSurviveMovesIntoMemoryAndBack) {
  std::atomic<bool> is_full = false;
  std::atomic<int> written = 0;
  const DiskHook disk([&] { return !is_full; });
  {
    const std::jthread writer([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++written) write(*store_, tasks(written, 1, kFinished));
    });
    const Deadline deadline = after(120s);
    for (const bool full : {true, false, true, false, true, false}) {
      is_full = full;
      while (store_->is_paused() != full && Clock::now() < deadline) {
        if (!full) store_->try_to_resume();
        std::this_thread::yield();
      }
      EXPECT_EQ(store_->is_paused(), full);
    }
  }
  store_.reset();
  EXPECT_THAT(counts_by_state(**Store::open_to_read(path_)),
              ElementsAre(Pair("FINISHED", written.load())));
}

TEST_F(Recording, AQueryThatNeverEndsCostsNeitherTheCapNorATask) {
  const auto reading = *Store::open_to_read(path_);
  EXPECT_TRUE(reading->read(after(60s), [&](Reader& reader) {
    read_facts(reader.connection());
    EXPECT_LE(write(*store_, tasks(0, 3000, kFinished)), kCap);
    store_->try_to_resume();
    EXPECT_THAT(store_->trouble(), HasSubstr("a long query"));
  }));
  for (const Deadline deadline = after(60s); store_->is_paused(); store_->try_to_resume()) {
    ASSERT_LT(Clock::now(), deadline);
    std::this_thread::sleep_for(50ms);
  }
  EXPECT_THAT(counts_by_state(*reading), ElementsAre(Pair("FINISHED", 3000)));
}

TEST_F(Recording, ThatWasDeletedToMakeRoomIsMadeAgain) {
  write(*store_, tasks(0, 10, kFinished));
  {
    const NoRoom no_room;
    write(*store_, tasks(10, 10, kFinished));
  }
  remove_store_file(path_);
  store_->try_to_resume();
  EXPECT_THAT(counts_by_state(**Store::open_to_read(path_)), ElementsAre(Pair("FINISHED", 20)));
}

}  // namespace
}  // namespace rayscope
