// Targets for the encodings inside a recording, which may be damaged or come from someone else.

#include <SQLiteCpp/Exception.h>

#include "fuzz/targets.h"
#include "model/task_times.h"
#include "store/blocks/task_block.h"

namespace rayscope::fuzz {
namespace {

// Nothing if the block is refused.
std::optional<std::vector<TaskRow>> rows_in(std::string_view columns, std::string_view spans) try {
  const TaskBlock block(columns, [&] { return std::string(spans); }, TaskKind::Finished,
                        {.now_ms = 1000});
  std::vector<TaskRow> rows;
  for (std::size_t row = 0; row < block.size(); ++row) {
    require(block.value(TaskField::Duration, row) >= 0 ||
                block.value(TaskField::Duration, row) == kNull,
            "no duration is negative");
    rows.push_back(block.row(row));
  }
  return rows;
} catch (const SQLite::Exception&) {
  return std::nullopt;
}

PackedBlock packed(const std::vector<TaskRow>& rows) {
  std::vector<const TaskRow*> pointers;
  std::ranges::transform(rows, std::back_inserter(pointers),
                         [](const TaskRow& row) { return &row; });
  return pack_block(pointers);
}

// The input is a byte with the size of the spans, the spans, and the columns.
void task_block(std::string_view input) {
  if (input.empty()) return;
  const std::string_view spans = input.substr(1, static_cast<unsigned char>(input.front()));
  const auto rows = rows_in(input.substr(1 + spans.size()), spans);
  if (!rows) return;
  const PackedBlock again = packed(*rows);
  require(rows_in(again.columns, again.spans) == rows, "what was read can be stored unchanged");
}

std::string block_seed(std::int64_t tasks) {
  std::vector<TaskRow> rows;
  for (std::int64_t i = 0; i < tasks; ++i) {
    TaskRow& row = rows.emplace_back(new_row(i + 1, {{i << 58U, -1, 7}}, i % 2 * 900));
    row.values[TaskField::entry_into(kRunning)] = i % 3 == 0 ? kNull : 500 + i;
    row.spans = i == 1 ? "spans" : "";
  }
  const PackedBlock block = packed(rows);
  return static_cast<char>(block.spans.size()) + block.spans + block.columns;
}

void task_times(std::string_view input) {
  TaskTimes times = TaskTimes::unpack(input);
  require(TaskTimes::unpack(times.pack()).pack() == times.pack(), "what was read can be stored");
  times.add(TaskTimes::unpack(input));
  std::ignore = std::tuple(times.quantile_ms(0.5), times.longest_ms(), times.total_ms());
}

std::string times_seed() {
  TaskTimes times;
  for (const std::int64_t end : {8, 8, 300, 90'000}) times.add({1, 2, 4, 7, end}, false);
  return times.pack();
}

}  // namespace

std::vector<Target> store_targets() {
  return {{"task_block", task_block, {block_seed(1), block_seed(12)}},
          {"task_times", task_times, {times_seed()}}};
}

}  // namespace rayscope::fuzz
