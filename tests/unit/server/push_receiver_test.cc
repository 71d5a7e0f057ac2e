#include "server/push_receiver.h"

#include <gmock/gmock.h>

#include "base/compression.h"
#include "logs/scratch_folder.h"
#include "net/socket.h"
#include "simulation/task_events.h"
#include "state/recorded_cluster.h"
#include "store/logs/log_archive.h"
#include "store/sample_tasks.h"

namespace rayscope {
namespace {

class Pushes : public testing::Test {
 protected:
  static LogChunk chunk_of(const std::string& name, const std::string& text) {
    return {name, name, 0, std::ssize(text), compress(text)};
  }

  std::int64_t unsent_events() {
    return integer_in((*cluster.store().facts())["unsent_task_events"]).value_or(0);
  }

  const ScratchFolder folder;
  const ClusterIdentity identity{"session_test", "2.61.0"};
  // The receiver never calls the GCS. This only gives the client an address that is the test's own.
  const Listener unused_port = *Listener::bind({"127.0.0.1", 0});
  LiveCluster cluster{*Store::open({folder / "recording", true, identity_facts(identity)}),
                      std::make_shared<GcsClient>(unused_port.address(),
                                                  Credentials{.token = "the-clusters-token"}),
                      identity,
                      {.tasks_are_pushed = true}};
  PushReceiver receiver{cluster, true};
  AgentHello hello{identity.session_name, std::string(56, '1'), "first", 0, "folder"};
};

TEST_F(Pushes, AnAgentOfAnotherClusterIsRefused) {
  EXPECT_TRUE(receiver.hello(hello));
  hello.session_name = "session_other";
  EXPECT_FALSE(receiver.hello(hello));
}

TEST_F(Pushes, ABatchThatIsSentAgainStoresNothingTwice) {
  const auto reports = simulation::TaskEvents(simulation::ClusterSize(100)).next(10, {});
  for (int i = 0; i < 2; ++i) ASSERT_TRUE(receiver.take_tasks(reports.by_owner));
  EXPECT_EQ(stored_rows(cluster.store(), Resource::Tasks, {"task_id"}).size(), 10);
}

TEST_F(Pushes, AClusterThatPushesTasksIsSeenThoughItsGcsIsSilent) {
  EXPECT_EQ(cluster.sources().last_seen_ms(), std::nullopt);
  const std::int64_t before_ms = unix_ms();
  const auto reports = simulation::TaskEvents(simulation::ClusterSize(100)).next(10, {});
  ASSERT_TRUE(receiver.take_tasks(reports.by_owner));
  EXPECT_GE(cluster.sources().last_seen_ms(), before_ms);
}

TEST_F(Pushes, ALargeUnreadableBatchIsCountedAndLeavesTheReceiverFree) {
  ASSERT_TRUE(receiver.take_tasks(std::string(9U << 20U, '\xff')));
  Notes notes;
  ASSERT_TRUE(note_stored_losses(cluster.store(), Resource::Tasks, after(1min), notes));
  EXPECT_EQ(notes.lost["unreadable_task_events"], 1);
  EXPECT_TRUE(receiver.hello(hello));
}

TEST_F(Pushes, DroppedEventsAreCountedOnceAcrossRestarts) {
  hello.dropped_events = 5;
  ASSERT_TRUE(receiver.hello(hello));
  PushReceiver restarted(cluster, true);
  ASSERT_TRUE(restarted.hello(hello));
  EXPECT_EQ(unsent_events(), 5);
  hello.incarnation = "second";
  hello.dropped_events = 2;
  ASSERT_TRUE(restarted.hello(hello));
  EXPECT_EQ(unsent_events(), 7);
}

TEST_F(Pushes, LogsAreRecordedWithoutTheToken) {
  ASSERT_TRUE(receiver.hello(hello));
  const std::string line = "using the-clusters-token now\n";
  const auto receipt = receiver.take_logs("folder", {chunk_of("raylet.out", line)});
  ASSERT_TRUE(receipt);
  EXPECT_THAT(receipt->next_offsets, testing::ElementsAre(line.size()));
  LogArchive archive(cluster.store());
  const RecordedFile file = archive.files(hello.node_id, {"raylet.out"}, after(1min))->front();
  const std::string recorded = *archive.slice(file, 0, file.size, after(1min));
  EXPECT_THAT(recorded, testing::StartsWith("using "));
  EXPECT_THAT(recorded, testing::Not(testing::HasSubstr("clusters-token")));
}

TEST_F(Pushes, EventsAreStoredWithTheirNodeEvenIfLogsAreNotRecorded) {
  PushReceiver without_logs(cluster, false);
  ASSERT_TRUE(without_logs.hello(hello));
  const auto receipt = without_logs.take_logs(
      "folder", {chunk_of("events/event_GCS.log", R"({"event_id":"e1","message":"hello"})")});
  ASSERT_TRUE(receipt);
  EXPECT_TRUE(receipt->wants_only_events);
  const Records events = stored_rows(cluster.store(), Resource::ClusterEvents, {"node_id"});
  ASSERT_EQ(events.size(), 1);
  EXPECT_EQ(events.front().text("node_id"), hello.node_id);
  EXPECT_THAT(*LogArchive(cluster.store()).names(hello.node_id, after(1min)), testing::IsEmpty());
}

}  // namespace

}  // namespace rayscope
