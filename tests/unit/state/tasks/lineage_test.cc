#include "state/tasks/lineage.h"

#include "state/tasks/sample_cluster.h"

namespace rayscope {
namespace {

// For example "a(2*b(c))": a has two children named b, which have one child between them.
std::string outline(const std::vector<LineageNode>& nodes) {
  std::vector<std::string> parts;
  for (const LineageNode& node : nodes) {
    parts.push_back(node.instances > 1 ? fmt::format("{}*{}", node.instances, node.name)
                                       : node.name);
    if (!node.children.empty()) parts.back() += "(" + outline(node.children) + ")";
  }
  return join(parts, " ");
}

class LineageTree : public SampleCluster {
 protected:
  Lineage build(LineageShape shape = LineageShape::Merged) {
    const Selection tasks =
        Selection{&spec_of(Resource::Tasks)}.where("type", Operator::NotEqual, "DRIVER_TASK");
    Lineage lineage;
    EXPECT_TRUE(store_->read(after(10s), [&](Reader& reader) {
      lineage = build_lineage(reader, tasks, shape, notes_);
    }));
    return lineage;
  }

  Notes notes_;
};

TEST_F(LineageTree, SiblingsWithOneNameAreMergedOrGrouped) {
  add({.id = task_id(1), .name = "a"});
  for (const int number : {2, 3}) {
    add({.id = task_id(number), .parent = task_id(1), .name = "b"});
    add({.id = task_id(number + 10), .parent = task_id(number), .state = kFinished, .name = "c"});
  }
  const Lineage merged = build();
  EXPECT_EQ(outline(merged.roots), "a(2*b(2*c))");
  EXPECT_EQ(merged.roots.at(0).id, task_id(1));
  EXPECT_EQ(merged.roots.at(0).first_time_ms, kStartMs);
  EXPECT_EQ(merged.roots.at(0).states, (Tally{{"FINISHED", 2}, {"RUNNING", 3}}));
  EXPECT_EQ(merged.all.types, (Tally{{"NORMAL_TASK", 5}}));
  const Lineage grouped = build(LineageShape::Grouped);
  EXPECT_EQ(outline(grouped.roots), "a(2*b(b(c) b(c)))");
  EXPECT_EQ(grouped.roots.at(0).children.at(0).type, "GROUP");
  EXPECT_THAT(notes_.warnings, testing::IsEmpty());
}

TEST_F(LineageTree, CallsGoUnderTheirActorAndTheActorUnderItsCreator) {
  add({.id = task_id(1), .name = "creator"});
  add({.id = constructor_task_id(actor_id(1)), .parent = task_id(1), .name = "Counter.__init__"});
  add({.id = call_id(2, 1), .name = "Counter.add"});
  EXPECT_EQ(outline(build().roots), "creator(Counter(Counter.__init__ Counter.add))");
  set_actor(1, 1, "ALIVE", false, "shard-1");
  EXPECT_EQ(outline(build().roots), "creator(shard-1(Counter.__init__ Counter.add))");
}

TEST_F(LineageTree, ARetriedTaskIsOneNodeThatCountsEachAttempt) {
  add({.id = task_id(1), .state = kFailed});
  add({.id = task_id(1), .attempt = 1});
  const Lineage lineage = build();
  EXPECT_EQ(outline(lineage.roots), "f");
  EXPECT_EQ(lineage.roots.at(0).states, (Tally{{"FAILED", 1}, {"RUNNING", 1}}));
  EXPECT_EQ(lineage.all.states, lineage.roots.at(0).states);
  EXPECT_EQ(lineage.all.count, 2);
}

TEST_F(LineageTree, TasksWithoutAStoredParentAreRootsAndUnfinishedOnesComeFirst) {
  add({.id = task_id(1), .parent = task_id(99), .state = kFinished, .name = "a"});
  add({.id = task_id(2), .state = kFailed, .name = "b"});
  add({.id = task_id(3), .state = kSubmitted, .name = "c"});
  add({.id = task_id(4), .name = "d"});
  EXPECT_EQ(outline(build().roots), "d c b a");
}

TEST_F(LineageTree, ADeepTreeIsCutWithAWarningButCountedWhole) {
  for (int number = 1; number <= 40; ++number)
    add({.id = task_id(number), .parent = task_id(number - 1)});
  const Lineage lineage = build();
  EXPECT_EQ(std::ranges::count(outline(lineage.roots), 'f'), 24);
  EXPECT_EQ(lineage.roots.at(0).states, (Tally{{"RUNNING", 40}}));
  EXPECT_THAT(notes_.warnings, testing::ElementsAre(testing::HasSubstr("cut at 24 levels")));
}

}  // namespace
}  // namespace rayscope
