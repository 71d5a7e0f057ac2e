// Recordings hold these numbers and encodings. If one of these tests fails, old recordings would be
// misread: undo the change, or add a migration step.

#include <gmock/gmock.h>

#include "base/text.h"
#include "model/task_times.h"
#include "store/blocks/task_block.h"
#include "store/connection.h"
#include "store/schema.h"
#include "store/string_table.h"
#include "store/tasks/stored_task.h"

namespace rayscope {
namespace {

TEST(StoredNumbers, EachTaskStateKeepsItsCode) {
  const std::map<std::string_view, int> codes = {{"NIL", 0},
                                                 {"PENDING_ARGS_AVAIL", 1},
                                                 {"PENDING_NODE_ASSIGNMENT", 2},
                                                 {"PENDING_OBJ_STORE_MEM_AVAIL", 3},
                                                 {"PENDING_ARGS_FETCH", 4},
                                                 {"SUBMITTED_TO_WORKER", 5},
                                                 {"PENDING_ACTOR_TASK_ARGS_FETCH", 6},
                                                 {"PENDING_ACTOR_TASK_ORDERING_OR_CONCURRENCY", 7},
                                                 {"GETTING_AND_PINNING_ARGS", 8},
                                                 {"RUNNING", 9},
                                                 {"RUNNING_IN_RAY_GET", 10},
                                                 {"RUNNING_IN_RAY_WAIT", 11},
                                                 {"FINISHED", 12},
                                                 {"FAILED", 13}};
  for (std::size_t state = 0; state < kTaskStateNames.size(); ++state) {
    Transitions transitions{};
    transitions[state] = 300;
    const std::string hex = fmt::format("{:02x}d804", 2 * codes.at(kTaskStateNames[state]));
    EXPECT_EQ(to_hex(pack_transitions(transitions)), hex);
    EXPECT_EQ(unpack_transitions(*from_hex(hex)), transitions);
  }
}

TEST(StoredNumbers, SpansKeepTheirEncoding) {
  const std::vector<StoredSpan> spans = {{10, 7, 1, 2}, {12, 11, 3, 64}};
  EXPECT_EQ(to_hex(pack_spans(spans)), "140502040401068001");
  EXPECT_EQ(unpack_spans(*from_hex("140502040401068001")), spans);
  EXPECT_EQ(to_hex(kOwnIdMark), "01");
}

TEST(StoredNumbers, LiveIsZeroOneOrTwo) {
  StoredTask task;
  EXPECT_EQ(task.liveness(), 1);
  task.transitions[kFinished] = 5;
  EXPECT_EQ(task.liveness(), 0);
  EXPECT_EQ(StoredTask{.dropped = true}.liveness(), 2);
}

TEST(StoredNumbers, EachFieldOfABlockHasAKeyOfItsOwn) {
  std::set<std::uint16_t> keys;
  for (std::size_t field = 0; field < TaskField::kStored; ++field) keys.insert(key_of_field(field));
  EXPECT_EQ(keys.size(), TaskField::kStored);
  EXPECT_EQ(key_of_field(TaskField::Seq), 6492);
}

TEST(StoredNumbers, PackedColumnsAndTimesKeepTheirEncoding) {
  const auto packed = [](const std::vector<std::int64_t>& values) {
    std::string bytes;
    pack_column(values, bytes);
    return to_hex(bytes);
  };
  EXPECT_EQ(packed({7, 7}), "000e0000");
  EXPECT_EQ(packed({5, kNull, 7, 6}), "020a0400b1");
  EXPECT_EQ(packed({1, 256, 1, 1, 1, 1, 1, 256}), "0002fe030400ff82");
  TaskTimes times;
  times.add({1, 2, 4, 7, 308}, false);
  EXPECT_EQ(to_hex(times.pack()), "02040600d80402da0402");
}

TEST(StoredNumbers, TheFirstStringAndItsHashAreFixed) {
  Connection connection("", true);
  create_schema(connection, false);
  EXPECT_THAT(find_strings(connection, "Interrupted"), testing::ElementsAre(1));
  EXPECT_EQ(connection.number("SELECT folded_hash FROM strings WHERE id = 1"), 956105056);
}

}  // namespace
}  // namespace rayscope
