#include "store/tasks/stored_task.h"

#include <algorithm>

#include "base/counters.h"
#include "store/schema.h"

namespace rayscope {
namespace {

constexpr std::size_t kMaxSpans = 1000;

LossCounter spans_dropped("profile_spans", "Profile spans past the 1,000 that one task may have.");

void clear_end(StoredTask& task) {
  task.transitions[kFinished] = task.transitions[kFailed] = 0;
  task.text[TaskText::ErrorType] = 0;
  task.text[TaskText::ErrorMessage] = 0;
  task.inferred = false;
}

void merge_fields(StoredTask& task, const StoredTask& update) {
  for (std::size_t i = 0; i < task.text.size(); ++i) {
    if (update.text[i] != 0) task.text[i] = update.text[i];
  }
  for (std::size_t i = 0; i < task.number.size(); ++i) {
    if (update.number[i]) task.number[i] = update.number[i];
  }
  // Owner and worker may each report the same state.
  for (std::size_t i = 0; i < task.transitions.size(); ++i) {
    task.transitions[i] = std::max(task.transitions[i], update.transitions[i]);
  }
  task.pushed = task.pushed || update.pushed;
  task.inferred = task.inferred || update.inferred;
  task.dropped = task.dropped || update.dropped;
  if (update.spans.empty()) return;
  task.spans.insert(task.spans.end(), update.spans.begin(), update.spans.end());
  std::ranges::sort(task.spans);
  task.spans.erase(std::ranges::unique(task.spans).begin(), task.spans.end());
  if (task.spans.size() > kMaxSpans) {
    spans_dropped.add(static_cast<std::int64_t>(task.spans.size() - kMaxSpans));
    task.spans.resize(kMaxSpans);
  }
}

}  // namespace

std::size_t StoredTask::state() const {
  std::size_t state = transitions.size() - 1;
  while (state > 0 && transitions[state] == 0) --state;
  return state;
}

std::int64_t StoredTask::liveness() const {
  if (dropped && (!ended() || inferred || text[TaskText::Type] == 0)) return kOutcomeUnknown;
  return ended() ? 0 : 1;
}

bool StoredTask::is_listed() const {
  return text[TaskText::Type] != 0 && liveness() != kOutcomeUnknown;
}

void StoredTask::merge(const StoredTask& update) {
  if (update.inferred && ended()) {
    StoredTask without_end = update;
    clear_end(without_end);
    merge_fields(*this, without_end);
    return;
  }
  if (inferred && update.ended()) clear_end(*this);
  merge_fields(*this, update);
}

StoredTask task_in(const TaskRow& row) {
  StoredTask task{.transitions = transitions_of(row), .spans = unpack_spans(row.spans)};
  for (std::size_t i = 0; i < task.text.size(); ++i)
    task.text[i] = value_or_zero(row, TaskField::offset(TaskField::FirstText, i));
  for (std::size_t i = 0; i < task.number.size(); ++i) {
    const std::int64_t number = row[TaskField::offset(TaskField::FirstNumber, i)];
    if (number != kNull) task.number[i] = number;
  }
  for (const TaskFlag& flag : kTaskFlags) task.*flag.member = row[flag.field] == 1;
  return task;
}

void store_in(TaskRow& row, const StoredTask& task) {
  const auto or_null = [](std::int64_t value) { return value != 0 ? value : kNull; };
  std::ranges::transform(task.text, &row.values[TaskField::FirstText], or_null);
  std::ranges::transform(task.transitions, &row.values[TaskField::FirstTransition], or_null);
  std::ranges::transform(task.number, &row.values[TaskField::FirstNumber],
                         [](const auto& number) { return number.value_or(kNull); });
  for (const TaskFlag& flag : kTaskFlags) row.values[flag.field] = task.*flag.member ? 1 : 0;
  row.values[TaskField::Live] = task.liveness();
  row.spans = pack_spans(task.spans);
}

}  // namespace rayscope
