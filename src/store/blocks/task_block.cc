// The columns of a block are: the number of its rows, and then the key and the packed column of
// each field that is not null throughout. Its spans are: their size, and a zstd frame with the
// length and the bytes of each task's spans.

#include "store/blocks/task_block.h"

#include <SQLiteCpp/Exception.h>
#include <sqlite3.h>

#include "base/compression.h"
#include "base/text.h"
#include "base/varint.h"
#include "store/schema.h"

namespace rayscope {
namespace {

[[noreturn]] void throw_damaged_block() {
  throw SQLite::Exception("a block of tasks is malformed", SQLITE_CORRUPT);
}

// TaskField::kStored for a key that this version does not know.
std::size_t field_of_key(std::int64_t key) {
  static const auto kFields = [] {
    std::vector<std::uint8_t> fields(std::size_t{1} << 16U, TaskField::kStored);
    for (std::size_t field = 0; field < TaskField::kStored; ++field)
      fields[key_of_field(field)] = static_cast<std::uint8_t>(field);
    return fields;
  }();
  return kFields[static_cast<std::uint16_t>(key)];
}

std::int64_t time_since(std::int64_t from, std::int64_t to) {
  if (from == kNull || to == kNull) return kNull;
  std::int64_t time = 0;
  return __builtin_sub_overflow(to, from, &time) ? 0 : std::max<std::int64_t>(0, time);
}

}  // namespace

std::uint16_t key_of_field(std::size_t field) {
  static const auto kKeys = [] {
    std::array<std::uint16_t, TaskField::kStored> keys{};
    for (std::size_t each = 0; each < keys.size(); ++each)
      keys[each] = static_cast<std::uint16_t>(stable_hash(TaskField::name_of(each)) >> 24U);
    return keys;
  }();
  return kKeys.at(field);
}

PackedBlock pack_block(std::span<const TaskRow* const> rows) {
  PackedBlock block;
  put_varint(block.columns, std::ssize(rows));
  std::vector<std::int64_t> values(rows.size());
  for (std::size_t field = 0; field < TaskField::kStored; ++field) {
    for (std::size_t row = 0; row < rows.size(); ++row) values[row] = rows[row]->values[field];
    if (std::ranges::all_of(values, [](std::int64_t value) { return value == kNull; })) continue;
    put_varint(block.columns, key_of_field(field));
    pack_column(values, block.columns);
  }
  if (std::ranges::all_of(rows, [](const TaskRow* row) { return row->spans.empty(); }))
    return block;
  std::string spans;
  for (const TaskRow* row : rows) {
    put_varint(spans, std::ssize(row->spans));
    spans += row->spans;
  }
  put_varint(block.spans, std::ssize(spans));
  block.spans += compress(spans);
  return block;
}

TaskBlock::TaskBlock(std::string_view columns, std::function<std::string()> load_spans,
                     TaskKind kind, ViewTime view_time)
    : kind_(kind), view_time_(view_time), load_spans_(std::move(load_spans)) {
  bytes_.reserve(columns.size() + PackedColumn::kPadding);
  bytes_.append(columns).append(PackedColumn::kPadding, '\0');
  std::string_view rest(bytes_.data(), columns.size());
  size_ = static_cast<std::size_t>(take_varint(rest));
  if (size_ == 0 || size_ > kTasksPerStripe) throw_damaged_block();
  for (PackedColumn unknown; !rest.empty();) {
    const std::size_t field = field_of_key(take_varint(rest));
    if (!(field < columns_.size() ? columns_[field] : unknown).parse(rest, size_))
      throw_damaged_block();
  }
}

TaskField::Field TaskBlock::stored_as(TaskField::Field field) const {
  if (field == TaskField::ShownState && columns_[TaskField::Live].most() == 0)
    return TaskField::State;
  if (field != TaskField::End) return field;
  const PackedColumn& failed = columns_[TaskField::entry_into(kFailed)];
  if (!failed.has_nulls()) return TaskField::entry_into(kFailed);
  return failed.is_constant() ? TaskField::entry_into(kFinished) : field;
}

std::int64_t TaskBlock::computed(TaskField::Field field, std::size_t row) const {
  const TaskRef task{this, row};
  switch (field) {
    case TaskField::Duration: {
      const std::int64_t end = end_of(task);
      return time_since(task[TaskField::entry_into(kRunning)],
                        end != kNull ? end : view_time_.now_ms);
    }
    case TaskField::Age:
      return time_since(task[TaskField::entry_into(kSubmitted)], view_time_.now_ms);
    case TaskField::ShownState:
      return view_time_.interrupted && task[TaskField::Live] != 0 ? kInterruptedId
                                                                  : task[TaskField::State];
    case TaskField::Retried:
      return was_retried(task) ? 1 : 0;
    default:
      return end_of(task);
  }
}

std::string_view TaskBlock::spans(std::size_t row) const {
  if (load_spans_) unpack_spans();
  return spans_.empty() ? std::string_view() : spans_[row];
}

void TaskBlock::unpack_spans() const {
  const std::string packed = load_spans_();
  std::vector<std::string_view> spans;
  if (std::string_view frame = packed; !frame.empty()) {
    const std::int64_t size = take_varint(frame);
    Result<std::string> bytes = decompress(frame, size);
    if (!bytes) throw_damaged_block();
    span_bytes_ = *std::move(bytes);
    spans.reserve(size_);
    for (std::string_view rest = span_bytes_; spans.size() < size_;) {
      const auto length = static_cast<std::size_t>(take_varint(rest));
      if (length > rest.size()) throw_damaged_block();
      spans.push_back(rest.substr(0, length));
      rest.remove_prefix(length);
    }
  }
  spans_ = std::move(spans);
  load_spans_ = nullptr;
}

TaskRow TaskBlock::row(std::size_t row) const {
  TaskRow task{.spans = std::string(spans(row)), .kind = kind_};
  for (std::size_t field = 0; field < columns_.size(); ++field)
    task.values[field] = columns_[field][row];
  return task;
}

}  // namespace rayscope
