#include "store/migrations/migration.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <boost/json/serialize.hpp>
#include <csignal>

#include "base/system.h"
#include "logs/scratch_folder.h"
#include "store/disk_hook.h"
#include "store/file/store_file.h"
#include "store/logs/log_archive.h"
#include "store/query/user_sql.h"
#include "store/sample_tasks.h"

namespace rayscope {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using Lines = std::vector<std::string>;

fs::path formats_folder() {
  fs::path folder = fs::canonical("/proc/self/exe");
  while (folder.has_relative_path() && !fs::exists(folder / "tests/history/formats"))
    folder = folder.parent_path();
  return folder / "tests/history/formats";
}

// Makes values comparable: all numbers become doubles, and JSON inside a text is parsed.
Json normalised(Json value) {
  if (const auto number = number_of(value)) return *number;
  if (text_of(value).starts_with('{') || text_of(value).starts_with('[')) {
    if (const auto inner = parse_json(text_of(value))) return normalised(*inner);
  }
  if (auto* array = value.if_array()) {
    for (Json& element : *array) element = normalised(element);
  } else if (auto* object = value.if_object()) {
    for (auto& entry : *object) entry.value() = normalised(entry.value());
  }
  return value;
}

Json as_json(const Value& value) {
  if (const auto* real = std::get_if<double>(&value)) return *real;
  if (const auto integer = integer_in(value)) return *integer;
  return value.index() == 0 ? Json() : Json(text_in(value));
}

// Each row of a query as one line.
Lines lines_of(Connection& connection, const std::string& sql) {
  Lines lines;
  SQLite::Statement rows(connection.database(), sql);
  while (rows.executeStep()) {
    std::string& line = lines.emplace_back();
    for (int i = 0; i < rows.getColumnCount(); ++i)
      line += (rows.isColumnNull(i) ? "NULL" : rows.getColumn(i).getString()) + "|";
  }
  return lines;
}

// The format, and every table, column, constraint and index. Only the tables of resources, whose
// statements name their columns, may have them in any order.
Lines schema_of(const std::string& path) {
  Connection connection(path, false);
  return lines_of(connection, R"(
      SELECT 'format ' || user_version FROM pragma_user_version
      UNION SELECT 'step ' || name FROM migrations
      UNION SELECT type || ' ' || name || ' ' || iif(type = 'table', sql LIKE '%AUTOINCREMENT%', sql)
        FROM sqlite_schema WHERE sql IS NOT NULL
      UNION SELECT printf('%s.%s %s at %d: %d %d %d %s', t.name, c.name, c.type,
                          iif(t.name GLOB '*_rows', 0, c.cid), t.wr, c."notnull", c.pk, c.dflt_value)
        FROM pragma_table_list t, pragma_table_info(t.name) c WHERE t.schema = 'main'
      UNION SELECT printf('%s %d %s', i.name, c.seqno, c.name)
        FROM sqlite_schema i, pragma_index_info(i.name) c WHERE i.type = 'index')");
}

// All that the file holds, read without any of the store's help.
std::map<std::string, Lines> content_of(const std::string& path) {
  Connection connection(path, false);
  std::map<std::string, Lines> content;
  for (const std::string sql :
       {"PRAGMA integrity_check", "PRAGMA user_version", "SELECT name, sql FROM sqlite_schema"})
    content[sql] = lines_of(connection, sql);
  for (const auto& [table, create] : read_schema(connection).tables)
    content[table] = lines_of(connection, "SELECT * FROM " + table);
  return content;
}

// Runs `work` in a child process, and returns whether that was killed.
bool is_killed_in(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    work();
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_TRUE(status == 0 || WTERMSIG(status) == SIGKILL) << status;
  return WTERMSIG(status) == SIGKILL;
}

// While it exists, root gives up its right to ignore file modes.
class WithoutRoot {
 public:
  WithoutRoot() { EXPECT_TRUE(user_ != 0 || seteuid(65534) == 0); }
  ~WithoutRoot() { EXPECT_EQ(seteuid(user_), 0); }

 private:
  uid_t user_ = geteuid();
};

class OldFile : public testing::Test {
 protected:
  void TearDown() override { fs::permissions(folder_.path(), fs::perms::owner_all); }

  void copy_fixture(const std::string& name) {
    remove_store_file(path_);
    fs::copy_file(formats_folder() / (name + ".rayscope"), path_);
  }

  void run_sql(const std::string& sql) { Connection(path_, true).execute(sql); }

  Status upgrade() {
    TRY(Store::open({path_, true}));
    return {};
  }

  Lines fresh_schema() {
    const ScratchFolder other;
    EXPECT_TRUE(Store::open({other / "fresh", true}));
    return schema_of(other / "fresh");
  }

  // The bytes of each file, but for the -shm file, which only holds locks and a cache.
  std::map<std::string, std::size_t> digests() {
    std::map<std::string, std::size_t> found;
    for (const auto& entry : fs::directory_iterator(folder_.path())) {
      if (!entry.path().native().ends_with("-shm"))
        found[entry.path()] = std::hash<std::string>()(*read_file(entry.path(), 1U << 24U));
    }
    return found;
  }

  ScratchFolder folder_;
  std::string path_ = folder_ / "a?b#c%20d";  // these characters mean something in a URI
};

// The parameter names a recording, and the answers that the release which wrote it gave.
class Released : public OldFile, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override { copy_fixture(GetParam()); }

  void expect_recorded_answers(const std::string& path) {
    const auto store = Store::open_to_read(path);
    ASSERT_TRUE(store) << store.error().message;
    ASSERT_GT(members(member(answers_, "views")).size(), 10);
    for (const auto& view : members(member(answers_, "views")))
      expect_rows(**store, view.key(), elements(view.value()));
    ASSERT_FALSE(elements(member(answers_, "logs")).empty());
    for (const Json& log : elements(member(answers_, "logs"))) {
      std::string text;
      EXPECT_TRUE(LogArchive(**store).read(std::string(text_of(member(log, "node_id"))),
                                           {std::string(text_of(member(log, "name")))}, 10s,
                                           [&](std::string_view bytes) -> Status {
                                             text += bytes;
                                             return {};
                                           }));
      EXPECT_EQ(text, text_of(member(log, "text")));
    }
  }

  static void expect_rows(Store& store, std::string_view view, const boost::json::array& recorded) {
    Lines columns;
    for (const auto& entry : members(recorded.at(0))) columns.emplace_back(entry.key());
    const auto answer = run_user_sql(
        store, fmt::format("SELECT {} FROM {}", join(columns, ", "), view), 10'000, after(60s));
    ASSERT_TRUE(answer) << answer.error().message;
    std::multiset<std::string> got;
    std::multiset<std::string> wanted;
    for (const Row& row : answer->rows) {
      boost::json::object object;
      for (std::size_t i = 0; i < row.size(); ++i) object[columns[i]] = as_json(row[i]);
      got.insert(boost::json::serialize(normalised(object)));
    }
    for (const Json& row : recorded) wanted.insert(boost::json::serialize(normalised(row)));
    if (view == "facts") {
      EXPECT_THAT(got, testing::IsSupersetOf(wanted));
    } else {
      EXPECT_EQ(got, wanted) << view;
    }
  }

  // Leaves the file as a killed server does: its last change is only in the write-ahead log.
  void leave_a_log() {
    run_sql("PRAGMA journal_mode = WAL; UPDATE log_files SET name = 'stale ' || name");
    ASSERT_TRUE(is_killed_in([&] {
      Connection writer(path_, true);
      writer.execute("UPDATE log_files SET name = substr(name, 7)");
      raise(SIGKILL);
    }));
    ASSERT_GT(fs::file_size(path_ + "-wal"), 0);
  }

  void expect_whole_when_read_only(bool folder_is_writable = false) {
    for (const auto& entry : fs::directory_iterator(folder_.path()))
      fs::permissions(entry, static_cast<fs::perms>(0444));
    fs::permissions(folder_.path(), static_cast<fs::perms>(folder_is_writable ? 0777 : 0555));
    const auto before = digests();
    const WithoutRoot without_root;
    ASSERT_NE(faccessat(AT_FDCWD, path_.c_str(), W_OK, AT_EACCESS), 0);
    expect_recorded_answers(path_);
    const ScratchFolder elsewhere;
    ASSERT_TRUE(export_store(**Store::open_to_read(path_), elsewhere / "export"));
    expect_recorded_answers(elsewhere / "export");
    EXPECT_EQ(digests(), before);
  }

  const Json answers_ = *parse_json(*read_file(formats_folder() / (GetParam() + ".answers.json")));
};

TEST_P(Released, ReadsWholeAndIsNotChanged) {
  const auto before = digests();
  expect_recorded_answers(path_);
  EXPECT_EQ(digests(), before);
}

TEST_P(Released, ReadsWholeWithTheLogOfAKilledServer) {
  leave_a_log();
  const auto before = digests();
  expect_recorded_answers(path_);
  EXPECT_EQ(digests(), before);
}

TEST_P(Released, ReadsWholeFromAReadOnlyFolder) {
  expect_whole_when_read_only();
}

TEST_P(Released, ReadsWholeFromAReadOnlyFolderInWalModeWithoutALog) {
  run_sql("PRAGMA journal_mode = WAL");
  expect_whole_when_read_only();
}

TEST_P(Released, ReadsWholeFromAReadOnlyFolderWithALog) {
  leave_a_log();
  expect_whole_when_read_only();
}

TEST_P(Released, ReadsWholeFromAReadOnlyFolderWithALogButNoIndexOfIt) {
  leave_a_log();
  ASSERT_TRUE(fs::remove(path_ + "-shm"));
  expect_whole_when_read_only();
}

TEST_P(Released, ReadsWholeAsAReadOnlyFileAndLeavesNothingBesideIt) {
  run_sql("PRAGMA journal_mode = WAL");
  expect_whole_when_read_only(true);
}

// If this fails after a change to the schema, that change needs a step in src/store/migrations.
TEST_P(Released, IsUpgradedToTheSchemaOfANewStoreAndStaysWhole) {
  leave_a_log();
  ASSERT_TRUE(upgrade());
  EXPECT_THAT(schema_of(path_), testing::ContainerEq(fresh_schema()));
  expect_recorded_answers(path_);
}

TEST_P(Released, TakesNewTasksAndKeepsItsReadersWhenAServerResumesIt) {
  const auto reading = *Store::open_to_read(path_);
  auto expected = counts_by_state(*reading);
  {
    const auto store = *Store::open({path_, true});
    EXPECT_TRUE(store->apply(std::vector{sample_task(500, kFinished, unix_ms())}));
  }
  ++expected["FINISHED"];
  EXPECT_EQ(counts_by_state(*reading), expected);
}

TEST_P(Released, LosesNothingIfKilledAtAnyWriteOfTheUpgrade) {
  const auto original = content_of(path_);
  ASSERT_TRUE(upgrade());
  const auto upgraded = content_of(path_);
  std::set<bool> outcomes;
  for (int writes = 0;; ++writes) {
    copy_fixture(GetParam());
    if (!is_killed_in([&] {
          int left = writes;
          const DiskHook hook([&] { return left-- > 0 || raise(SIGKILL) != 0; });
          std::ignore = upgrade();
        })) {
      break;
    }
    const auto content = content_of(path_);
    ASSERT_TRUE(content == original || content == upgraded) << writes;
    outcomes.insert(content == upgraded);
    ASSERT_TRUE(upgrade()) << writes;
    ASSERT_TRUE(content_of(path_) == upgraded) << writes;
  }
  EXPECT_EQ(outcomes.size(), 2) << "there were no kills both before and after the commit";
}

TEST_P(Released, LosesNothingIfTheDiskFillsAtAnyWriteOfTheUpgrade) {
  const auto original = content_of(path_);
  ASSERT_TRUE(upgrade());
  const auto upgraded = content_of(path_);
  Lines errors;
  for (int writes = 0, left = -1; left < 0; ++writes) {
    copy_fixture(GetParam());
    left = writes;
    Status status;
    {
      const DiskHook hook([&] { return left-- > 0; });
      status = upgrade();
    }
    if (!status) errors.push_back(status.error().message);
    ASSERT_TRUE(content_of(path_) == (status ? upgraded : original)) << writes;
    ASSERT_TRUE(upgrade()) << writes;
    ASSERT_TRUE(content_of(path_) == upgraded) << writes;
  }
  EXPECT_THAT(errors, testing::Contains(AllOf(HasSubstr("cannot upgrade"), HasSubstr("is full"))));
}

Lines released_recordings() {
  Lines names;
  for (const auto& entry : fs::recursive_directory_iterator(formats_folder())) {
    if (entry.path().extension() == ".rayscope")
      names.push_back(entry.path().lexically_relative(formats_folder()).replace_extension());
  }
  return names;
}

INSTANTIATE_TEST_SUITE_P(Migration, Released, testing::ValuesIn(released_recordings()));

TEST_F(OldFile, EveryEarlierFormatHasAFixture) {
  for (std::uint32_t format = 1; format < kFormatVersion; ++format)
    EXPECT_THAT(released_recordings(), testing::Contains(std::to_string(format)));
}

TEST_F(OldFile, TheHeaderTellsAnOlderReleaseOfTheUpgradeAtOnce) {
  copy_fixture("1");
  const auto store = *Store::open({path_, true});
  EXPECT_EQ(Connection(path_, false, "immutable=1").number("PRAGMA user_version"), kFormatVersion);
}

TEST_F(OldFile, NewTablesAndColumnsNeedNoStep) {
  copy_fixture("1");
  run_sql("ALTER TABLE actor_rows DROP COLUMN name; ALTER TABLE task_rows DROP COLUMN language");
  {
    const auto reading = *Store::open_to_read(path_);
    EXPECT_FALSE(stored_rows(*reading, Resource::Actors, {"name"}).at(0).has("name"));
    EXPECT_FALSE(stored_rows(*reading, Resource::Tasks, {"language"}).at(0).has("language"));
    EXPECT_TRUE(reading->read(after(10s), [](Reader& reader) {
      EXPECT_EQ(reader.connection().number("SELECT count(name) FROM migrations"), 0);
    }));
  }
  const auto store = *Store::open({path_, true});
  EXPECT_THAT(schema_of(path_), testing::ContainerEq(fresh_schema()));

  // The new columns are now last in the file, but not in memory.
  const auto write_actor = [&](const std::string& id) {
    const Row row =
        RowBuilder(Resource::Actors).text("actor_id", id).text("name", id + "'s").take();
    EXPECT_TRUE(store->write({Resource::Actors, {&row, 1}, "", Clock::now()}));
  };
  write_actor("a");
  {
    const DiskHook full_disk([] { return false; });
    write_actor("b");
  }
  ASSERT_TRUE(store->is_paused());
  EXPECT_EQ(stored_rows(*store, Resource::Tasks, {"name"}).at(1).text("name"), "speak");
  store->try_to_resume();
  ASSERT_FALSE(store->is_paused());
  const Records actors = stored_rows(*store, Resource::Actors, {"name", "state"});
  EXPECT_EQ(actors.at(0).text("state") + actors.at(1).text("name") + actors.at(2).text("name"),
            "ALIVEa'sb's");
}

TEST_F(OldFile, AStepRunsOnceAndItsViewsStandInUntilThen) {
  copy_fixture("1");
  const MigrationSteps steps = {
      {"double_the_bytes",
       {.upgrade =
            [](Connection& file) { file.execute("UPDATE object_series SET bytes = 2 * bytes"); },
        .add_views =
            [](Connection& file) {
              file.execute(
                  "CREATE TEMP VIEW object_series AS SELECT 2 * bytes AS bytes FROM "
                  "main.object_series");
            }}}};
  Connection file(path_, true);
  const std::int64_t bytes = file.number("SELECT sum(bytes) FROM object_series");
  ASSERT_GT(bytes, 0);
  for (int round = 0; round < 3; ++round) {
    file.execute("BEGIN");
    Migration(file, path_, steps).add_views();
    EXPECT_EQ(file.number("SELECT sum(bytes) FROM object_series"), 2 * bytes);
    file.execute("ROLLBACK");
    EXPECT_TRUE(Migration(file, path_, steps).upgrade());
  }
}

TEST_F(OldFile, ANewerOrDamagedFileIsRefusedAndLeftAlone) {
  const std::map<std::string, std::string> hints = {
      {"PRAGMA user_version = 99", "has format 99"},
      {"CREATE TABLE migrations AS SELECT 'a later step' AS name", "a newer rayscope"},
      {"DROP TABLE actor_rows", "is damaged: it has no table actor_rows"}};
  for (const auto& [sql, hint] : hints) {
    copy_fixture("1");
    run_sql(sql);
    const auto before = digests();
    EXPECT_THAT(upgrade().error().message, HasSubstr(hint));
    const auto reading = Store::open_to_read(path_);
    EXPECT_THAT((reading ? (*reading)->facts().error() : reading.error()).message, HasSubstr(hint));
    EXPECT_EQ(digests(), before);
  }
}

TEST_F(OldFile, ANewerFormatIsAlsoFoundInTheWriteAheadLog) {
  copy_fixture("1");
  Connection newer(path_, true);
  newer.execute("PRAGMA journal_mode = WAL; PRAGMA user_version = 99");
  EXPECT_THAT((*Store::open_to_read(path_))->facts().error().message, HasSubstr("has format 99"));
}

// The steps follow.

TEST_F(OldFile, TheEarlierAttemptsOfFormat1AreCountedApart) {
  copy_fixture("1");
  const std::string failed = "state = (SELECT id FROM strings WHERE text = 'FAILED')";
  // Makes one finished task the retry of a failed one.
  run_sql(fmt::format(
      "UPDATE task_rows SET attempt_number = 1, task_id = (SELECT task_id FROM task_rows WHERE {}) "
      "WHERE seq = (SELECT max(seq) FROM task_rows WHERE state = "
      "(SELECT id FROM strings WHERE text = 'FINISHED'))",
      failed));
  const auto before = counts_by_state(**Store::open_to_read(path_));
  const std::map<std::string, std::int64_t> earlier = {{"FAILED", 1}};
  for (const bool upgrades : {false, true}) {
    const auto store = upgrades ? *Store::open({path_, true}) : *Store::open_to_read(path_);
    EXPECT_EQ(counts_by_state(*store, "superseded"), earlier);
    EXPECT_EQ(counts_by_state(*store, "retried"), earlier);
    EXPECT_EQ(counts_by_state(*store).at("FAILED"), before.at("FAILED"));
  }
}

// That recording retired all that ended by time 5000: tasks 0 to 8, of which 3 to 5 were cancelled.
TEST_F(OldFile, TasksThatFormat1RetiredAreNotCountedAgain) {
  copy_fixture("retired/1");
  const auto store = *Store::open({path_, true});
  Facts facts = *store->facts();
  for (const std::string kind : {"finished", "abandoned", "failed"})
    EXPECT_EQ(integer_in(facts["retired_" + kind + "_created_until_ms"]), 5000);
  const auto before = counts_by_state(*store);
  std::vector again = {sample_task(0, kFinished), sample_task(3, kFailed), sample_task(6, kFailed)};
  again[1].text[TaskText::ErrorType] = "TASK_CANCELLED";
  for (TaskUpdate& task : again) task.source = TaskSource::Gcs;
  EXPECT_TRUE(store->apply(again));
  EXPECT_EQ(counts_by_state(*store), before);
}

}  // namespace
}  // namespace rayscope
