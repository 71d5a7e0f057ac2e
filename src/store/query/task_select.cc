#include "store/query/task_select.h"

#include <SQLiteCpp/Column.h>

#include <numeric>

#include "base/format.h"
#include "store/blocks/task_scan.h"
#include "store/tasks/packing.h"

namespace rayscope {
namespace {

constexpr std::size_t kMostTaskGroups = 1U << 18U;

// Finds the group of each key, in a table that holds only the groups' indexes.
class GroupTable {
 public:
  std::vector<TaskGroup> groups;

  TaskGroup& group_of(const std::vector<std::int64_t>& key) {
    if (groups.size() * 2 >= slots_.size()) {
      slots_.assign(std::max<std::size_t>(256, slots_.size() * 4), 0);
      for (std::size_t i = 0; i < groups.size(); ++i) slot_of(groups[i].key) = i + 1;
    }
    std::uint32_t& slot = slot_of(key);
    if (slot == 0) {
      groups.push_back({key});
      slot = groups.size();
    }
    return groups[slot - 1];
  }

 private:
  std::uint32_t& slot_of(const std::vector<std::int64_t>& key) {
    std::uint64_t hash = 0;
    for (const std::int64_t part : key)
      hash = (std::rotl(hash, 23) ^ static_cast<std::uint64_t>(part)) * 0x9E3779B97F4A7C15U;
    for (std::size_t place = hash >> 32U;; ++place) {
      std::uint32_t& slot = slots_[place & (slots_.size() - 1)];
      if (slot == 0 || groups[slot - 1].key == key) return slot;
    }
  }

  std::vector<std::uint32_t> slots_;  // a group's index, plus 1
};

// Keeps the order of equal keys. It takes a pass for each 11 bits in which the keys differ, which
// for a million durations is several times as fast as comparing them.
template <typename KeyOf>
void radix_sort(std::vector<RankedTask>& tasks, const KeyOf& key_of) {
  constexpr unsigned kBits = 11;
  constexpr std::uint64_t kMask = (1U << kBits) - 1;
  std::uint64_t differing = 0;
  for (const RankedTask& task : tasks) differing |= key_of(task) ^ key_of(tasks.front());
  std::vector<RankedTask> sorted(differing != 0 ? tasks.size() : 0);
  for (unsigned shift = 0; shift < 64; shift += kBits) {
    if ((differing >> shift & kMask) == 0) continue;
    std::array<std::size_t, kMask + 1> next{};
    for (const RankedTask& task : tasks) ++next[key_of(task) >> shift & kMask];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), std::size_t{0});
    for (const RankedTask& task : tasks) sorted[next[key_of(task) >> shift & kMask]++] = task;
    tasks.swap(sorted);
  }
}

}  // namespace

std::string whole_task_columns() {
  std::string columns = "t.seq, t.task_id, t.transitions, t.spans";
  for (std::size_t field = TaskField::Attempt; field < TaskField::FirstTransition; ++field)
    columns += fmt::format(", t.{}", TaskField::name_of(field));
  return columns;
}

std::optional<TaskRow> read_whole_task(const SQLite::Statement& statement) {
  const std::optional<TaskId> id = TaskId::of(bytes_in(statement.getColumn(1)));
  if (!id) return std::nullopt;
  TaskRow row = new_row(statement.getColumn(0).getInt64(), *id, 0);
  std::ranges::transform(unpack_transitions(bytes_in(statement.getColumn(2))),
                         &row.values[TaskField::FirstTransition],
                         [](std::int64_t time) { return time != 0 ? time : kNull; });
  row.spans = bytes_in(statement.getColumn(3));
  int next = 4;
  for (std::size_t field = TaskField::Attempt; field < TaskField::FirstTransition; ++field) {
    const SQLite::Column column = statement.getColumn(next++);
    row.values.at(field) = column.isNull() ? kNull : column.getInt64();
  }
  return row;
}

void visit_tasks(Connection& connection, WhereClause& where,
                 const std::function<void(std::span<const TaskRef>)>& visit) {
  if (const TaskFilter* filter = where.whole_task_filter()) {
    TaskScan scan(connection, *filter);
    for (auto tasks = scan.next(); !tasks.empty(); tasks = scan.next()) visit(tasks);
    return;
  }
  SQLite::Statement statement(
      connection.database(),
      fmt::format("SELECT {} FROM task_rows t WHERE {}", whole_task_columns(), where.sql()));
  where.bind(statement);
  for (bool has_more = true; has_more;) {
    std::vector<TaskRow> rows;
    while (rows.size() < kTasksPerStripe) {
      has_more = statement.executeStep();
      if (!has_more) break;
      if (auto row = read_whole_task(statement)) rows.push_back(*std::move(row));
    }
    if (rows.empty()) return;
    std::vector<const TaskRow*> pointers;
    for (const TaskRow& row : rows) pointers.push_back(&row);
    const PackedBlock packed = pack_block(pointers);
    const TaskBlock block(
        packed.columns, [&] { return packed.spans; }, TaskKind::Unknown, connection.view_time());
    std::vector<TaskRef> tasks;
    for (std::size_t row = 0; row < rows.size(); ++row) tasks.push_back({&block, row});
    visit(tasks);
  }
}

std::optional<std::vector<TaskGroup>> group_tasks(Connection& connection, const TaskFilter& filter,
                                                  std::span<const TaskField::Field> by,
                                                  std::size_t most_tasks) {
  GroupTable table;
  std::vector<std::int64_t> key(by.size());
  TaskScan scan(connection, filter, ScanOrder::OldestFirst);
  for (auto tasks = scan.next(); !tasks.empty() && most_tasks > 0; tasks = scan.next()) {
    if (table.groups.size() > kMostTaskGroups) return std::nullopt;
    for (const TaskRef& task : tasks.first(std::min(tasks.size(), most_tasks))) {
      for (std::size_t i = 0; i < by.size(); ++i) key[i] = task[by[i]];
      TaskGroup& group = table.group_of(key);
      if (group.count++ == 0) group.first_seq = task[TaskField::Seq];
      --most_tasks;
    }
  }
  return std::move(table.groups);
}

std::vector<RankedTask> rank_tasks(Connection& connection, const TaskFilter& filter,
                                   TaskField::Field by, bool descending, std::size_t limit) {
  constexpr std::size_t kFewestToSort = 4096;
  // Smaller keys come first.
  const auto key_of = [descending](const RankedTask& task) {
    const std::uint64_t ascending =
        static_cast<std::uint64_t>(task.value) - static_cast<std::uint64_t>(kNull);
    return descending ? ~ascending : ascending;
  };
  std::vector<RankedTask> ranked;
  std::vector<RankedTask> nulls;
  std::optional<std::uint64_t> last_key;  // of the first `limit` so far
  const auto cut_to_limit = [&] {
    radix_sort(ranked, key_of);
    if (ranked.size() < limit) return;
    ranked.resize(limit);
    last_key = key_of(ranked.back());
  };
  if (limit == 0) return ranked;
  TaskScan scan(connection, filter, ScanOrder::NewestFirst);
  for (auto tasks = scan.next(); !tasks.empty(); tasks = scan.next()) {
    for (const TaskRef& task : tasks) {
      RankedTask next{task[by]};
      // The first word of an id is never null, though it may have that value.
      const bool is_null = next.value == kNull && by != TaskField::IdHead;
      if (is_null ? nulls.size() == limit : last_key && key_of(next) >= *last_key) continue;
      next.seq = task[TaskField::Seq];
      (is_null ? nulls : ranked).push_back(next);
    }
    if (ranked.size() >= std::max(2 * limit, kFewestToSort)) cut_to_limit();
  }
  cut_to_limit();
  nulls.resize(std::min(nulls.size(), limit - ranked.size()));
  ranked.insert(ranked.end(), nulls.begin(), nulls.end());
  return ranked;
}

}  // namespace rayscope
