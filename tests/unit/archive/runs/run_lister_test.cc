#include "archive/runs/run_lister.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "archive/layout.h"
#include "archive/runs/archive.h"
#include "archive/runs/sample_runs.h"
#include "logs/scratch_folder.h"

namespace rayscope {
namespace {

// A folder that counts its reads, and can make one of them time out.
class WatchedObjects final : public ObjectStore {
 public:
  explicit WatchedObjects(Objects inner) : inner_(std::move(inner)) {}

  const std::string& url() const override { return inner_->url(); }
  Status put(std::string_view key, std::string_view bytes, Deadline deadline) const override {
    return inner_->put(key, bytes, deadline);
  }
  Result<std::string> get(std::string_view key, Deadline deadline) const override {
    ++reads;
    if (key == slow_key) return Error{ErrorKind::Timeout, "slow"};
    return inner_->get(key, deadline);
  }
  Result<ObjectListing> list(std::string_view prefix, Deadline deadline) const override {
    return inner_->list(prefix, deadline);
  }
  Status remove(std::span<const std::string> keys, Deadline deadline) const override {
    return inner_->remove(keys, deadline);
  }

  mutable std::atomic<int> reads = 0;
  std::string slow_key;

 private:
  Objects inner_;
};

class ListOfRuns : public testing::Test {
 protected:
  ListOfRuns() { setenv("RAYSCOPE_ARCHIVE_CACHE_DIR", cache.path().c_str(), 1); }
  ~ListOfRuns() override { unsetenv("RAYSCOPE_ARCHIVE_CACHE_DIR"); }

  void add(const std::string& name, const RunSummary& summary, Clock::duration age = {}) const {
    ASSERT_TRUE(objects->put(summary_key(name), to_stored_summary(summary), after(10s)));
    std::filesystem::last_write_time(folder / summary_key(name),
                                     std::filesystem::file_time_type::clock::now() - age);
  }

  // As a new process would.
  RunList list(std::int64_t detailed_bytes = RunLister::kDetailedBytes) const {
    objects->reads = 0;
    return *RunLister({objects}, detailed_bytes).list(after(60s));
  }

  ScratchFolder cache;
  ScratchFolder folder;
  std::shared_ptr<WatchedObjects> objects =
      std::make_shared<WatchedObjects>(*open_object_store(folder.path()));
};

TEST_F(ListOfRuns, FetchesOnlyWhatChangedAndSurvivesADamagedIndex) {
  add("a", sample_summary(1000));
  add("b", sample_summary(2000));
  EXPECT_EQ(list().runs.size(), 2);
  EXPECT_EQ(list().runs[0]->name, "b");
  EXPECT_EQ(objects->reads, 0);

  add("a", sample_summary(3000, 100, "FAILED"));
  EXPECT_EQ(list().runs[0]->summary.outcome, RunOutcome::Failed);
  EXPECT_EQ(objects->reads, 1);

  for (const auto& file : std::filesystem::recursive_directory_iterator(cache.path())) {
    if (file.is_regular_file()) std::filesystem::resize_file(file, file.file_size() - 1);
  }
  EXPECT_EQ(list().runs.size(), 2);
  EXPECT_EQ(objects->reads, 2);
}

TEST_F(ListOfRuns, SaysWhatItHadNoTimeForAndGoesOnFromThere) {
  add("a", sample_summary(1000));
  add("b", sample_summary(2000));
  objects->slow_key = summary_key("a");
  const RunList partial = list();
  EXPECT_EQ(partial.not_read, 1);
  EXPECT_THAT(partial.why_partial, testing::HasSubstr("1 of the runs"));
  objects->slow_key.clear();
  EXPECT_EQ(list().why_partial, "");
  EXPECT_EQ(objects->reads, 1);
}

TEST_F(ListOfRuns, TellsALostHeadFromALiveOneUntilItComesBack) {
  RunSummary running = sample_summary(1000, 100, "RUNNING");
  running.state = RunState::Recording;
  running.outcome = RunOutcome::Running;
  running.upload.is_finished = false;
  add("live", running, 5s);
  add("lost", running, 5min);
  RunSummary begun = running;
  begun.upload = {};
  add("begun", begun, 5min);
  const RunList runs = list();
  EXPECT_EQ(runs.find("live")->summary.state, RunState::Recording);
  EXPECT_EQ(runs.find("begun")->summary.state, RunState::HalfWritten);
  const RunSummary& lost = runs.find("lost")->summary;
  EXPECT_EQ(std::tuple(lost.state, lost.outcome, lost.jobs[0].status),
            std::tuple(RunState::CutOff, RunOutcome::Unknown, "UNKNOWN"));

  add("lost", running);
  EXPECT_EQ(list().find("lost")->summary.state, RunState::Recording);
}

TEST_F(ListOfRuns, DropsTheDetailsOfTheOldestToStayWithinItsMemory) {
  add("old", sample_summary(1000), 1h);
  add("new", sample_summary(2000));
  const RunList brief = list(std::ssize(to_stored_summary(sample_summary(2000))));
  EXPECT_EQ(brief.find("new")->summary.jobs.size(), 1);
  EXPECT_EQ(brief.find("old")->summary.jobs_left_out, 1);
  EXPECT_THAT(brief.why_partial, testing::HasSubstr("the oldest 1 runs"));
  EXPECT_EQ(list().find("old")->summary.jobs.size(), 1);
}

TEST_F(ListOfRuns, KeepsARunWhoseHeadCameBackAfterItWasListed) {
  RunSummary running = sample_summary(1000);
  running.upload.is_finished = false;
  add("a", running, 2h);
  const auto archive = *Archive::open(folder.path());
  const auto runs = *archive->list(after(60s));
  add("a", running);
  EXPECT_THAT(archive->remove(*runs->runs[0], after(60s)).error().message,
              testing::HasSubstr("since it was listed"));
  EXPECT_TRUE(archive->run("a", after(60s)));
  EXPECT_EQ(archive->run("../a", after(60s)).error().kind, ErrorKind::NotFound);
}

}  // namespace
}  // namespace rayscope
