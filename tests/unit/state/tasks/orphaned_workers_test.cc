#include "state/tasks/orphaned_workers.h"

#include "state/tasks/sample_cluster.h"

namespace rayscope {
namespace {

using testing::ElementsAre;

class OrphanedWorkers : public SampleCluster {
 protected:
  // Returns how and when each worker ended, in the order in which they were added.
  std::vector<std::string> ends_after_check(std::int64_t nodes_as_of_ms) {
    EXPECT_TRUE(end_workers_of_dead_nodes(*store_, nodes_as_of_ms));
    std::vector<std::string> ends;
    for (const Record& worker : stored_rows(
             *store_, Resource::Workers, {"is_alive", "exit_type", "end_time_ms", "exit_detail"})) {
      ends.push_back(worker.flag("is_alive")
                         ? "alive"
                         : fmt::format("{} at {}: {}", worker.text("exit_type"),
                                       worker.integer("end_time_ms"), worker.text("exit_detail")));
    }
    return ends;
  }
};

TEST_F(OrphanedWorkers, LiveWorkersEndWithTheirNode) {
  set_node(1);
  set_node(2, 2'000'000);
  set_node(3, 3'000'000, "AUTOSCALER_DRAIN_IDLE");
  for (const int number : {1, 2, 3}) set_worker(number, 0, number);
  set_worker(4, 1'500'000, 2);
  EXPECT_THAT(ends_after_check(9'000'000),
              ElementsAre("alive", "SYSTEM_ERROR at 2000000: Its node died. No heartbeat.",
                          "INTENDED_SYSTEM_EXIT at 3000000: Its node died. No heartbeat.",
                          "SYSTEM_ERROR at 1500000: Out of memory."));
}

TEST_F(OrphanedWorkers, AnUnlistedNodeIsDeadOnlyIfItsWorkerIsMuchOlderThanTheList) {
  set_worker(1, 0, 7);
  write_worker(driver_worker_id(kJob), "", 0, "");
  EXPECT_THAT(ends_after_check(0), ElementsAre("alive", "alive"));
  EXPECT_THAT(ends_after_check(kStartMs + 60'000), ElementsAre("alive", "alive"));
  EXPECT_THAT(ends_after_check(kStartMs + 3'600'000),
              ElementsAre("SYSTEM_ERROR at 0: Its node died.", "alive"));
}

}  // namespace
}  // namespace rayscope
