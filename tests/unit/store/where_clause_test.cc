#include "store/query/where_clause.h"

#include <SQLiteCpp/Column.h>
#include <gmock/gmock.h>

#include "logs/scratch_folder.h"
#include "store/sample_tasks.h"

namespace rayscope {
namespace {

using testing::HasSubstr;

class IndexChoice : public testing::Test {
 protected:
  void SetUp() override {
    std::vector<TaskUpdate> updates = {sample_task(100, kFailed, 2, "common"),
                                       sample_task(101, kFinished, 2, "rare"),
                                       sample_task(102, kRunning, 2, "common")};
    for (int number = 0; number < 20; ++number)
      updates.push_back(sample_task(number, kFinished, 2, "common"));
    updates.back().text[TaskText::ActorId] = std::string(32, 'a');
    updates.back().text[TaskText::ParentTaskId] = std::string(48, 'b');
    ASSERT_TRUE(store_->apply(updates));
  }

  std::string plan_for(const std::vector<std::string>& filters) {
    Selection tasks{&spec_of(Resource::Tasks)};
    for (const std::string& filter : filters)
      tasks.filters.push_back(*parse_filter(*tasks.spec, filter));
    std::string plan;
    EXPECT_TRUE(store_->read(after(10s), [&](Reader& reader) {
      const WhereClause where(reader.connection(), tasks, reader.view_time());
      SQLite::Statement explained(reader.connection().database(),
                                  "EXPLAIN QUERY PLAN SELECT * FROM task_rows t WHERE " +
                                      where.sql() + " ORDER BY t.seq DESC");
      while (explained.executeStep()) plan += explained.getColumn(3).getString();
    }));
    return plan;
  }

 private:
  ScratchFolder folder_;
  std::unique_ptr<Store> store_ = *Store::open({.path = folder_.path() + "/store"});
};

TEST_F(IndexChoice, IsThatOfTheRarestValue) {
  EXPECT_THAT(plan_for({"name=common", "state=FAILED"}), HasSubstr("tasks_by_state"));
  EXPECT_THAT(plan_for({"name=rare", "state=FINISHED"}), HasSubstr("tasks_by_name"));
  EXPECT_THAT(plan_for({"job_id=01000000", "func_or_class_name=rare"}),
              HasSubstr("tasks_by_function"));
  EXPECT_THAT(plan_for({"live=true", "name=common"}), HasSubstr("tasks_live"));
}

TEST_F(IndexChoice, PrefersAnActorToAnyCountedColumn) {
  EXPECT_THAT(plan_for({"state=FAILED", "actor_id=" + std::string(32, 'a')}),
              HasSubstr("tasks_by_actor"));
}

TEST_F(IndexChoice, PrefersAParentToAllLiveTasks) {
  EXPECT_THAT(plan_for({"live=true", "parent_task_id=" + std::string(48, 'b')}),
              HasSubstr("tasks_by_parent"));
}

}  // namespace
}  // namespace rayscope
