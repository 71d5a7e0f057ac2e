#include <SQLiteCpp/Column.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <random>

#include "archive/layout.h"
#include "archive/replica/fake_archive.h"
#include "archive/replica/run_upload.h"
#include "archive/replica/uploader.h"
#include "archive/run.h"
#include "base/compression.h"
#include "logs/scratch_folder.h"
#include "state/recorded_cluster.h"
#include "store/connection.h"
#include "store/file/store_file.h"
#include "store/logs/log_archive.h"
#include "store/logs/log_masking.h"
#include "store/replica/archive_facts.h"
#include "store/replica/segment_replay.h"
#include "store/sample_tasks.h"

namespace rayscope {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* kRun = "session_a-000001";

// Every row of every table, read without the code under test.
std::multiset<std::string> dump_rows(Connection& connection) {
  std::multiset<std::string> rows;
  SQLite::Statement tables(connection.database(),
                           "SELECT name FROM sqlite_schema WHERE type = 'table' AND "
                           "name != 'sqlite_sequence'");
  while (tables.executeStep()) {
    const std::string table = tables.getColumn(0).getString();
    for (SQLite::Statement row(connection.database(), "SELECT * FROM " + table);
         row.executeStep();) {
      std::string text = table;
      for (int i = 0; i < row.getColumnCount(); ++i) {
        text += fmt::format("|{}:", row.getColumn(i).getType());
        text += bytes_in(row.getColumn(i));
      }
      rows.insert(std::move(text));
    }
  }
  return rows;
}

std::vector<StoredSegment> chain_in(const FakeArchive& archive) {
  std::vector<StoredSegment> segments;
  for (const auto& [key, object] : archive.objects) {
    if (const auto name = SegmentName::parse(key.substr(key.rfind('/') + 1)))
      segments.push_back({*name, {key}});
  }
  return latest_chain(segments);
}

// A recording, and what its head would do.
struct FakeHead {
  explicit FakeHead(FeedLimits limits = {}) : limits(limits) { restart(); }

  void restart() {
    const auto hook = std::exchange(archive->before, FakeArchive().before);
    upload = *RunUpload::begin(archive, kRun, limits);
    archive->before = hook;
  }

  void add_tasks(int first, int count, std::size_t state = kFinished) const {
    std::vector<TaskUpdate> updates;
    for (int number = first; number < first + count; ++number)
      updates.push_back(sample_task(number, state, number + 2));
    EXPECT_TRUE(store->apply(updates));
  }

  void add_log(const std::string& line) {
    EXPECT_TRUE(LogArchive(*store).append(
        "folder", {{"inode", "a.log", log_bytes, std::ssize(line), compress(line)}}));
    log_bytes += std::ssize(line);
  }

  void mask_logs() const {
    const auto mask = [](std::string& text) { text = replace_all(text, "hunter2", "*******"); };
    EXPECT_TRUE(mask_stored_logs(*store, 0, mask, Deadline::max()));
  }

  void read_round(bool has_ended = false) {
    RowChanges changes;
    EXPECT_TRUE(store->change(
        [&](Connection& writer, TaskWriter&) { changes = ChangeTracker::of(writer)->take(); }));
    Connection snapshot(store->path(), false);
    snapshot.execute("BEGIN");
    upload->read(snapshot, std::move(changes), has_ended);
  }

  void catch_up(bool has_ended = false) {
    do {
      read_round(has_ended);
      EXPECT_TRUE(upload->send());
    } while (upload->has_more_to_read());
    EXPECT_TRUE(upload->remove_replaced());
    EXPECT_TRUE(upload->send_summary(**open_recording(store->path()), after(10s)));
  }

  FeedLimits limits;
  ScratchFolder folder;
  std::unique_ptr<Store> store = *Store::open({folder / "a", true, identity_facts({"session_a"})});
  std::shared_ptr<FakeArchive> archive = std::make_shared<FakeArchive>();
  std::optional<RunUpload> upload;
  std::int64_t log_bytes = 0;
};

void change_at_random(FakeHead& head, std::mt19937& random) {
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  switch (below(12)) {
    case 0:
      return head.add_tasks(below(3000), below(1500));
    case 1:
      std::ignore = head.store->trim(Resource::Tasks, below(500));
      return;
    case 2:
      return head.add_log(below(4) == 0 ? "key hunter2\n" : "a line\n");
    case 3:
      return head.mask_logs();
    case 4:
      std::ignore = head.store->set_facts({{std::to_string(below(3)), below(9) / 2.0}});
      return;
    case 5:
      std::ignore = head.store->change([](Connection& connection, TaskWriter&) {
        connection.execute(
            "DELETE FROM task_steps; UPDATE facts SET name = '9' || name WHERE name = '0' AND NOT "
            "EXISTS (SELECT 1 FROM facts WHERE name = '90')");
      });
      return;
    default:
      return head.add_tasks(below(100), below(5), below(2) == 0 ? kRunning : kFinished);
  }
}

// A reader that keeps its copy, and applies only the segments that it lacks.
struct Follower {
  std::multiset<std::string> rows_in(const FakeArchive& archive) {
    const std::vector<StoredSegment> chain = chain_in(archive);
    if (!chain.empty() && std::exchange(chain_start, chain[0].name.first) != chain[0].name.first) {
      copy.emplace("", true);
      reached = 0;
    }
    SegmentReplay replay(*copy);
    for (const StoredSegment& segment : chain) {
      if (segment.name.last <= reached) continue;
      EXPECT_TRUE(replay.apply(archive.objects.at(segment.object.key).bytes));
      reached = segment.name.last;
    }
    return dump_rows(*copy);
  }

  std::optional<Connection> copy{std::in_place, "", true};
  std::int64_t chain_start = 0;
  std::int64_t reached = 0;
};

// The head may die before any request, so the archive is checked before each one.
TEST(Replica, IsAlwaysTheRecordingAsItWasAtItsLatestCommit) {
  for (const unsigned seed : {1, 2, 3, 4}) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    FakeHead head({.changed_bytes = seed % 2 == 0 ? 300U : 1U << 20U,
                   .swept_bytes = seed > 2 ? 2000U : 1U << 20U,
                   .merged_segments = 3,
                   .spare_bytes = seed == 1 ? 0 : -400'000});
    std::multiset<std::string> when_read;
    std::multiset<std::string> committed;
    int commits = 0;
    Follower follower;
    head.archive->before = [&](std::string_view method, std::string_view key) -> Status {
      if (method == "REPLY" && !key.ends_with(".part")) {
        committed = when_read;
        ++commits;
      }
      if (method != "PUT") {
        EXPECT_TRUE(Follower().rows_in(*head.archive) == committed) << method << " " << key;
        if (random() % 3 == 0) {
          EXPECT_TRUE(follower.rows_in(*head.archive) == committed) << method << " " << key;
        }
      }
      return random() % 8 == 0 ? Error{ErrorKind::Unavailable, "an outage"} : Status();
    };
    for (int round = 0; round < 70; ++round) {
      for (unsigned changes = random() % 3; changes > 0; --changes) change_at_random(head, random);
      if (random() % 40 == 0) {
        std::ignore = head.store->set_facts({{"store_id", random_hex(8)}});
        head.restart();
      }
      if (!head.upload->has_unsent()) {
        head.read_round();
        Connection source(head.store->path(), false);
        when_read = dump_rows(source);
      }
      if (head.upload->send()) std::ignore = head.upload->remove_replaced();
    }
    EXPECT_GT(commits, 10);
  }
}

TEST(Replica, OfALongQuietRunHasFewSegments) {
  FakeHead head({.merged_segments = 4});
  for (int round = 0; round < 65; ++round) {
    head.add_tasks(round, 1);
    head.catch_up();
  }
  EXPECT_EQ(chain_in(*head.archive).size(), 1 + 64 / 16);
  EXPECT_EQ(head.archive->objects.size(), 1 + 1 + 64 / 16);
}

TEST(Replica, SendsOnlyTheDifferenceOfALargeRow) {
  FakeHead head;
  head.catch_up();
  std::string text = random_hex(200);
  while (text.size() < 40'000) text += random_hex(200);
  for (const char* end : {"a", "b"}) {
    ASSERT_TRUE(head.store->set_facts({{"large", text + end}}));
    head.catch_up();
  }
  const auto size_of = [&](std::size_t segment) {
    return head.archive->objects.at(chain_in(*head.archive).at(segment).object.key).bytes.size();
  };
  EXPECT_GT(size_of(1), 15'000);
  EXPECT_LT(size_of(2), 200);
}

TEST(Replica, OfARecordingThatWentOnFromACopyIsAnotherRun) {
  Facts facts = identity_facts({"session_a"});
  const std::string original = *name_in_archive(facts);
  facts[kResumedFromCopyFact] = std::int64_t{5};
  EXPECT_NE(*name_in_archive(facts), original);
}

TEST(Replica, ForgetsASecretThatIsMaskedAfterItsUpload) {
  FakeHead head;
  const auto holds = [&](const std::string& line) {
    return std::ranges::any_of(head.archive->objects, [&](const auto& entry) {
      const auto records = decompress_checked(entry.second.bytes);
      return records && records->find(compress(line)) != std::string::npos;
    });
  };
  head.catch_up();
  head.add_log("key hunter2\n");
  head.catch_up();
  ASSERT_TRUE(holds("key hunter2\n"));
  head.mask_logs();
  head.catch_up();
  EXPECT_FALSE(holds("key hunter2\n"));
  EXPECT_TRUE(holds("key *******\n"));
}

TEST(Replica, KnowsWhenItsSegmentsWereDeleted) {
  FakeHead head;
  head.catch_up();
  head.catch_up();
  EXPECT_TRUE(*head.upload->is_intact());
  head.archive->objects.erase(chain_in(*head.archive).front().object.key);
  EXPECT_FALSE(*head.upload->is_intact());
}

TEST(Replica, IsRefusedForARecordingThatMayHoldSecrets) {
  Facts facts = identity_facts({"session_a"});
  EXPECT_THAT(*name_in_archive(facts), testing::StartsWith("session_a-"));
  facts[kShowsEnvVarsFact] = std::int64_t{1};
  EXPECT_THAT(name_in_archive(facts).error().message, HasSubstr("--show-env-vars"));
  EXPECT_THAT(name_in_archive({}).error().message, HasSubstr("before rayscope masked"));
}

RC_GTEST_PROP(SegmentName, IsParsedFromItsText, ()) {
  const auto start = *rc::gen::inRange<std::int64_t>(1, 1LL << 50U);
  const auto first = start + *rc::gen::inRange(0, 9);
  const SegmentName name{first, first + *rc::gen::inRange(0, 9), start,
                         static_cast<SegmentName::Kind>(*rc::gen::inRange(0, 3))};
  RC_ASSERT(SegmentName::parse(name.text()) == name);
}

class ArchivedRun : public testing::Test {
 protected:
  // Three commits, after which there are 10, 20 and 30 tasks.
  void SetUp() override {
    setenv("RAYSCOPE_ARCHIVE_CACHE_DIR", cache_.path().c_str(), 1);
    ASSERT_TRUE(store_ending(*head_.store, ClusterEnding::CutOff));
    for (int first = 0; first < 30; first += 10) {
      head_.add_tasks(first, 10);
      head_.catch_up();
    }
  }
  void TearDown() override {
    unsetenv("RAYSCOPE_ARCHIVE_CACHE_DIR");
    unsetenv("RAYSCOPE_ARCHIVE_CACHE_SIZE");
  }

  Result<std::shared_ptr<StateService>> open(const std::string& run = kRun) const {
    return run_in_archive(head_.archive, run)->state(after(10s));
  }
  static Answer<Page> tasks_in(const Result<std::shared_ptr<StateService>>& state) {
    if (!state) throw std::runtime_error(state.error().message);
    const ResourceSpec& spec = spec_of(Resource::Tasks);
    return *(*state)->list({{&spec}, {&spec.column("task_id")}}, {.deadline = after(10s)});
  }
  std::string key_of(std::size_t segment) const {
    return chain_in(*head_.archive).at(segment).object.key;
  }
  void go_silent() const {
    for (auto& [key, object] : head_.archive->objects)
      object.modified_ms -= 2 * to_ms(kSilenceOfAHead);
  }
  std::size_t copies() const {
    return std::ranges::count_if(
        std::filesystem::recursive_directory_iterator(cache_.path()),
        [](const auto& file) { return file.path().extension() == ".rayscope"; });
  }

  ScratchFolder cache_;
  FakeHead head_;
};

TEST_F(ArchivedRun, IsLiveUntilItsHeadIsSilentAndAgainWhenItSpeaks) {
  const auto live = open();
  EXPECT_EQ(tasks_in(live).total, 30);
  EXPECT_THAT(tasks_in(live).notes.warnings, IsEmpty());
  EXPECT_FALSE((*live)->has_ended());

  go_silent();
  const auto cut_off = open();
  EXPECT_THAT(tasks_in(cut_off).notes.warnings, Contains(HasSubstr("breaks off")));
  EXPECT_EQ((*cut_off)->lifetime()->ending, ClusterEnding::UploadStopped);
  EXPECT_TRUE((*live)->has_ended());

  head_.add_tasks(30, 1);
  head_.catch_up();
  EXPECT_EQ(tasks_in(open()).total, 31);
  EXPECT_THAT(tasks_in(open()).notes.warnings, IsEmpty());
  EXPECT_FALSE((*cut_off)->has_ended());

  ASSERT_TRUE(store_ending(*head_.store, ClusterEnding::Stopped));
  head_.catch_up(true);
  EXPECT_EQ((*open())->lifetime()->ending, ClusterEnding::Stopped);
  EXPECT_EQ(copies(), 1);
}

TEST_F(ArchivedRun, FollowsANewChainInTheSameFile) {
  const auto held = open();
  head_.add_tasks(30, 5);
  head_.restart();
  head_.catch_up();
  ASSERT_EQ(chain_in(*head_.archive).size(), 1);
  EXPECT_EQ(tasks_in(open()).total, 35);
  EXPECT_EQ(tasks_in(held).total, 35);
  head_.add_tasks(35, 1);
  head_.catch_up();
  EXPECT_EQ(tasks_in(open()).total, 36);
}

TEST_F(ArchivedRun, DownloadsOnlyWhatIsNew) {
  ASSERT_TRUE(open());
  head_.add_tasks(30, 1);
  head_.catch_up();
  std::vector<std::string> fetched;
  head_.archive->before = [&](std::string_view method, std::string_view key) {
    if (method == "GET") fetched.emplace_back(key);
    return Status();
  };
  EXPECT_EQ(tasks_in(open()).total, 31);
  EXPECT_THAT(fetched, testing::ElementsAre(summary_key(kRun), key_of(3)));
}

TEST_F(ArchivedRun, GoesOnWhereADownloadTimedOut) {
  const std::string first = key_of(0);
  const std::string last = key_of(2);
  head_.archive->before = [&](std::string_view, std::string_view key) {
    return key == last ? Error{ErrorKind::Timeout, "too slow"} : Status();
  };
  EXPECT_EQ(open().error().kind, ErrorKind::Timeout);
  EXPECT_EQ(copies(), 0);
  head_.archive->before = [&](std::string_view, std::string_view key) {
    return key == first ? Error{ErrorKind::Internal, "fetched again"} : Status();
  };
  EXPECT_EQ(tasks_in(open()).total, 30);
}

TEST_F(ArchivedRun, OpensUpToADamagedSegmentAndNamesIt) {
  go_silent();
  const std::string key = key_of(1);
  std::string& bytes = head_.archive->objects.at(key).bytes;
  bytes[bytes.size() / 2] ^= 1;
  const auto state = open();
  EXPECT_EQ(tasks_in(state).total, 10);
  EXPECT_THAT(tasks_in(state).notes.warnings, Contains(HasSubstr(key + " is damaged")));
  EXPECT_EQ((*state)->lifetime()->ending, ClusterEnding::Unknown);
}

TEST_F(ArchivedRun, SaysThatItsLastSegmentIsMissing) {
  head_.archive->objects.erase(key_of(2));
  EXPECT_EQ(tasks_in(open()).total, 20);
  EXPECT_THAT(tasks_in(open()).notes.warnings, Contains(HasSubstr("a segment is missing")));
}

TEST_F(ArchivedRun, ThatCannotBeOpenedSaysWhy) {
  EXPECT_EQ(open("another").error().kind, ErrorKind::NotFound);
  head_.archive->objects.at(key_of(0)).bytes.resize(20);
  EXPECT_THAT(open().error().message, HasSubstr(key_of(0) + " is damaged"));
  head_.archive->objects = {{rows_folder(kRun) + "5-5-0.part", {"", 0}}};
  EXPECT_THAT(open().error().message, HasSubstr("half-written"));
}

TEST_F(ArchivedRun, LeavesTheCacheWhenItIsFullUnlessItIsInUse) {
  setenv("RAYSCOPE_ARCHIVE_CACHE_SIZE", "1MB", 1);
  const auto in_use = open();
  for (const auto& [key, object] : decltype(FakeArchive::objects)(head_.archive->objects)) {
    for (const char* run : {"b", "c", "d", "e", "f", "g"})
      head_.archive->objects[replace_all(key, kRun, run)] = object;
  }
  for (const char* run : {"b", "c", "d", "e", "f", "g"}) EXPECT_EQ(tasks_in(open(run)).total, 30);
  EXPECT_LT(copies(), 6);
  EXPECT_EQ(access((*in_use)->recording_path()->c_str(), F_OK), 0);
}

TEST_F(ArchivedRun, IsUploadedOnceAndAgainToRepairIt) {
  const std::string path = head_.store->path();
  EXPECT_THAT(upload_recording(path, head_.archive).error().message, HasSubstr("still being"));
  const std::string earlier = head_.folder / "earlier";
  ASSERT_TRUE(export_recording_to(path, earlier));
  ASSERT_TRUE(head_.store->set_facts({{"last_seen_ms", unix_ms() + 1000}}));
  head_.store.reset();
  head_.archive->objects.clear();

  const UploadedRun first = *upload_recording(path, head_.archive);
  EXPECT_FALSE(first.was_there);
  EXPECT_TRUE(upload_recording(path, head_.archive)->was_there);
  head_.archive->objects.at(key_of(0)).bytes.resize(20);
  EXPECT_THAT(upload_recording(earlier, head_.archive).error().message, HasSubstr("goes on until"));
  EXPECT_FALSE(upload_recording(path, head_.archive)->was_there);
  EXPECT_EQ(head_.archive->objects.size(), 2);
  const auto state = open(first.url.substr(first.url.rfind('/') + 1));
  EXPECT_EQ(tasks_in(state).total, 30);
  EXPECT_THAT(tasks_in(state).notes.warnings, Not(Contains(HasSubstr("damaged"))));
}

}  // namespace
}  // namespace rayscope
