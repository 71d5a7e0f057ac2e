#include "state/sources/table_follower.h"

#include <gmock/gmock.h>

#include <deque>

#include "ray/tables.pb.h"
#include "store/sample_tasks.h"

namespace rayscope {
namespace {

using testing::ElementsAre;

class Following : public testing::Test {
 protected:
  TableEntry actor(const std::string& id, const std::string& name, std::uint64_t created = 1) {
    ray::rpc::ActorTableData data;
    data.set_actor_id(id);
    data.set_name(name);
    return {texts_.emplace_back(id), texts_.emplace_back(data.SerializeAsString()), created};
  }

  bool take(const std::vector<TableEntry>& entries, int second, bool whole = true) {
    return *follower_.take(entries, Clock::time_point(second * 1s), whole);
  }

  std::vector<std::string> names() {
    std::vector<std::string> names;
    for (const Record& row : stored_rows(*store_, Resource::Actors, {"name"}))
      names.push_back(row.text("name"));
    return names;
  }

 private:
  std::deque<std::string> texts_;
  std::unique_ptr<Store> store_ = *Store::open({});
  TableFollower follower_{*store_, Resource::Actors, {}};
};

TEST_F(Following, WritesWhatChangedOldestFirstAndRemovesWhatIsGone) {
  EXPECT_TRUE(take({actor("a", "young", 9), actor("b", "old", 2)}, 1));
  EXPECT_THAT(names(), ElementsAre("old", "young"));
  EXPECT_FALSE(take({actor("a", "young", 9), actor("b", "old", 2)}, 2));
  EXPECT_TRUE(take({actor("a", "renamed"), actor("b", "old")}, 3));
  EXPECT_THAT(names(), ElementsAre("old", "renamed"));
  EXPECT_TRUE(take({actor("b", "old")}, 4));
  EXPECT_THAT(names(), ElementsAre("old"));
}

TEST_F(Following, AGetIsNotUndoneByAnOlderReadNorKeptAgainstANewerOne) {
  take({actor("a", "first")}, 1);
  take({actor("a", "second"), actor("b", "new")}, 3, false);
  take({actor("a", "first")}, 2);
  EXPECT_THAT(names(), ElementsAre("second", "new"));
  take({actor("a", "first")}, 4);
  EXPECT_THAT(names(), ElementsAre("first"));
}

}  // namespace
}  // namespace rayscope
