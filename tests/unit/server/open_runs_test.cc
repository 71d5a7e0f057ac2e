#include "server/archive/open_runs.h"

#include <gmock/gmock.h>

#include <future>
#include <latch>

namespace rayscope {
namespace {

using testing::ElementsAre;

class CountedRun final : public Run {
 public:
  explicit CountedRun(std::function<Status()> fetch) : fetch_(std::move(fetch)) {}

  Result<std::shared_ptr<StateService>> state(Deadline) override {
    TRY(fetch_());
    return std::shared_ptr<StateService>();
  }

 private:
  std::function<Status()> fetch_;
};

// Has every run but "missing".
class ArchiveOfAnyRun final : public Archive {
 public:
  const std::string& url() const override { return url_; }
  Result<std::shared_ptr<const RunList>> list(Deadline) override { return invalid("not listed"); }
  Status remove(const ListedRun&, Deadline) override { return invalid("not removed"); }

  Result<std::shared_ptr<Run>> run(std::string_view name, Deadline) override {
    if (name == "missing") return Error{ErrorKind::NotFound, "no such run"};
    const MutexLock lock(mutex_);
    opened.emplace_back(name);
    return {std::make_shared<CountedRun>([this, run = std::string(name)] { return fetch(run); })};
  }

  std::vector<std::string> opened;
  std::function<Status(const std::string&)> fetch = [](const std::string&) { return Status(); };

 private:
  std::string url_ = "/archive";
  Mutex mutex_;
};

class OpeningRuns : public testing::Test {
 protected:
  bool ask(const std::string& name) { return runs.state(name, after(1min)).has_value(); }

  ArchiveOfAnyRun archive;
  OpenRuns runs{archive, {.open = 2, .opening = 2, .waiting_to_open = 0, .idle = 0s}};
};

TEST_F(OpeningRuns, TheLeastRecentlyUsedIsClosed) {
  for (const char* name : {"a", "b", "a", "c", "a", "b"}) EXPECT_TRUE(ask(name));
  EXPECT_THAT(archive.opened, ElementsAre("a", "b", "c", "b"));
  EXPECT_EQ(runs.count(), 2);
}

TEST_F(OpeningRuns, AWrongNameClosesNothing) {
  for (const char* name : {"a", "b", "missing", "a", "b"})
    EXPECT_EQ(ask(name), name != std::string("missing"));
  EXPECT_THAT(archive.opened, ElementsAre("a", "b"));
}

TEST_F(OpeningRuns, AnIdleRunIsClosed) {
  EXPECT_TRUE(ask("a"));
  runs.close_idle();
  EXPECT_EQ(runs.count(), 0);
}

TEST_F(OpeningRuns, ARunIsKeptThroughATimeoutButNotOnceItIsGone) {
  EXPECT_TRUE(ask("a"));
  archive.fetch = [](const std::string&) { return Status(Error{ErrorKind::Timeout, "slow"}); };
  EXPECT_FALSE(ask("a"));
  EXPECT_EQ(runs.count(), 1);
  archive.fetch = [](const std::string&) { return Status(Error{ErrorKind::NotFound, "gone"}); };
  EXPECT_FALSE(ask("a"));
  EXPECT_EQ(runs.count(), 0);
}

TEST_F(OpeningRuns, WhileAllFetchesAreStuckAnOpenRunAnswersAndANewOneIsRefused) {
  std::latch stuck(2);
  std::latch may_go_on(1);
  archive.fetch = [&](const std::string& name) {
    if (!name.starts_with("slow")) return Status();
    stuck.count_down();
    may_go_on.wait();
    return Status();
  };
  EXPECT_TRUE(ask("a"));
  auto first = std::async(std::launch::async, [&] { return ask("slow-1"); });
  auto second = std::async(std::launch::async, [&] { return ask("slow-2"); });
  stuck.wait();
  EXPECT_TRUE(ask("a"));
  const auto refused = runs.state("b", after(1min));
  may_go_on.count_down();
  ASSERT_FALSE(refused);
  EXPECT_EQ(refused.error().kind, ErrorKind::Overloaded);
  EXPECT_TRUE(first.get() && second.get());
  EXPECT_EQ(runs.count(), 2);
}

}  // namespace
}  // namespace rayscope
