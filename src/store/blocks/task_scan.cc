#include "store/blocks/task_scan.h"

#include <numeric>

#include "store/blocks/task_id_index.h"
#include "store/connection.h"

namespace rayscope {
namespace {

// With more values, looking each one up costs more than reading the segment.
constexpr std::size_t kMostPostingsToRead = 200;

std::optional<std::vector<std::int64_t>> stripes_of_ids(const Connection& connection,
                                                        const TaskFilter& filter) {
  if (!connection.task_ids() || (!filter.ids && filter.least_id != filter.most_id))
    return std::nullopt;
  std::vector<std::int64_t> stripes;
  for (const TaskId& id : filter.ids.value_or(std::vector{filter.least_id})) {
    const auto found = connection.task_ids()->find(id);
    if (!found) return std::nullopt;
    stripes.insert(stripes.end(), found->stripes.begin(), found->stripes.end());
  }
  return stripes;
}

bool has_postings(const TaskCondition& condition) {
  return !condition.values.empty() && condition.values.size() <= kMostPostingsToRead &&
         std::ranges::count(kPostedFields, condition.field) > 0;
}

// Whether the bounds of a column show that all its rows pass, or that none does.
std::optional<bool> verdict_on(const PackedColumn& column, const TaskCondition& condition) {
  if (column.is_constant()) return condition.holds_for(column.least());
  const bool none_inside = column.most() < condition.least || column.least() > condition.most;
  const bool all_inside = condition.values.empty() && column.least() >= condition.least &&
                          column.most() <= condition.most;
  if ((!none_inside && !all_inside) || (column.has_nulls() && condition.or_null != all_inside))
    return std::nullopt;
  return all_inside != condition.is_negated;
}

}  // namespace

TaskScan::TaskScan(Connection& connection, TaskFilter filter, ScanOrder order)
    : connection_(connection),
      table_(connection),
      filter_(std::move(filter)),
      order_(order),
      only_stripes_(stripes_of_ids(connection, filter_)) {
  constexpr std::int64_t kHighestStripe = ~kNull / kTasksPerStripe;
  first_stripe_ = table_.next_stripe(filter_.kinds, 0, false).value_or(0);
  last_stripe_ = table_.next_stripe(filter_.kinds, kHighestStripe, true).value_or(-1);
  for (const TaskCondition& condition : filter_.conditions) {
    if (condition.field != TaskField::Seq || !condition.is_bounded()) continue;
    first_stripe_ = std::max(first_stripe_, condition.least / kTasksPerStripe);
    last_stripe_ = std::min(last_stripe_, condition.most / kTasksPerStripe);
    if (condition.values.empty() || only_stripes_) continue;
    only_stripes_.emplace();
    for (const std::int64_t seq : condition.values) only_stripes_->push_back(seq / kTasksPerStripe);
  }
  if (only_stripes_) std::ranges::sort(*only_stripes_);
}

std::span<const TaskRef> TaskScan::next() {
  matches_.clear();
  while (matches_.empty() && (!entries_.empty() || read_next_segment())) {
    connection_.check_deadline();
    blocks_.clear();
    for (const std::int64_t stripe = entries_.back().stripe;
         !entries_.empty() && entries_.back().stripe == stripe; entries_.pop_back())
      add_matches(entries_.back());
  }
  put_in_order();
  return matches_;
}

std::int64_t TaskScan::count() {
  std::int64_t count = 0;
  for (; read_next_segment(); entries_.clear()) {
    const std::uint64_t doubtful = doubtful_stripes(entries_.front().stripe / kStripesPerSegment);
    for (const BlockEntry& entry : entries_) {
      if ((doubtful & bit_of_stripe(entry.stripe)) == 0 && all_ends_match(entry)) {
        count += entry.tasks;
        continue;
      }
      add_matches(entry);
      count += std::ssize(matches_);
      matches_.clear();
      blocks_.clear();
    }
  }
  return count;
}

// Returns false if no segment is left that may have a match.
bool TaskScan::read_next_segment() {
  const bool descending = order_ == ScanOrder::NewestFirst;
  while (entries_.empty() && first_stripe_ <= last_stripe_) {
    connection_.check_deadline();
    const std::int64_t segment = (descending ? last_stripe_ : first_stripe_) / kStripesPerSegment;
    const std::int64_t begin = segment * kStripesPerSegment;
    const std::int64_t first = std::max(first_stripe_, begin);
    const std::int64_t last = std::min(last_stripe_, begin + kStripesPerSegment - 1);
    std::int64_t& next = descending ? last_stripe_ : first_stripe_;
    next = descending ? first - 1 : last + 1;
    const std::uint64_t stripes = possible_stripes(segment);
    if (stripes == 0) continue;
    entries_ = table_.entries(filter_.kinds, std::max(first, begin + std::countr_zero(stripes)),
                              std::min<std::int64_t>(last, begin + std::bit_width(stripes) - 1));
    // Retention leaves long gaps between the few old tasks that it keeps.
    if (entries_.empty())
      next = table_.next_stripe(filter_.kinds, next, descending).value_or(descending ? -1 : ~kNull);
    std::erase_if(entries_, [&](const BlockEntry& entry) {
      return (stripes & bit_of_stripe(entry.stripe)) == 0 || !may_match(entry);
    });
  }
  if (!descending) std::ranges::reverse(entries_);
  return !entries_.empty();
}

std::uint64_t TaskScan::possible_stripes(std::int64_t segment) {
  std::uint64_t possible = ~std::uint64_t{0};
  if (only_stripes_) {
    possible = 0;
    for (auto stripe = std::ranges::lower_bound(*only_stripes_, segment * kStripesPerSegment);
         stripe != only_stripes_->end() && *stripe / kStripesPerSegment == segment; ++stripe)
      possible |= bit_of_stripe(*stripe);
  }
  for (const TaskCondition& condition : filter_.conditions) {
    if (possible != 0 && condition.is_bounded() && has_postings(condition))
      possible &= stripes_with_any(segment, condition);
  }
  return possible;
}

std::uint64_t TaskScan::stripes_with_any(std::int64_t segment, const TaskCondition& condition) {
  std::uint64_t stripes = 0;
  for (const std::int64_t text : condition.values) stripes |= table_.stripes_with(segment, text);
  return stripes;
}

bool TaskScan::may_match(const BlockEntry& entry) const {
  return std::ranges::all_of(filter_.conditions, [&](const TaskCondition& condition) {
    if (!condition.is_bounded()) return true;
    const auto* field = std::ranges::find(kBoundedFields, condition.field);
    if (field == kBoundedFields.end()) return condition.least <= condition.most;
    const BlockEntry::Bounds& bounds = entry.bounds.at(field - kBoundedFields.begin());
    return bounds.most >= condition.least && bounds.least <= condition.most;
  });
}

// The stripes in which an ended task may fail a condition on anything but its end.
std::uint64_t TaskScan::doubtful_stripes(std::int64_t segment) {
  constexpr std::uint64_t kAll = ~std::uint64_t{0};
  std::uint64_t doubtful = filter_.tests_ids() ? kAll : 0;
  for (const TaskCondition& condition : filter_.conditions) {
    if (condition.field == TaskField::End) continue;
    if (condition == TaskCondition{TaskField::of(TaskText::Type)}) {
      doubtful |= table_.stripes_with(segment, kPostingOfNoType);
      continue;
    }
    const bool excludes_texts =
        condition.is_negated && !condition.or_null && has_postings(condition);
    doubtful |= excludes_texts ? stripes_with_any(segment, condition) : kAll;
  }
  return doubtful;
}

// Whether all its tasks have ended, at times that the filter wants.
bool TaskScan::all_ends_match(const BlockEntry& entry) const {
  static_assert(kBoundedFields.back() == TaskField::End);
  const BlockEntry::Bounds& ends = entry.bounds.back();
  if ((kinds(entry.kind) & kEndedKinds) == 0) return false;
  return std::ranges::all_of(filter_.conditions, [&](const TaskCondition& condition) {
    return condition.field != TaskField::End ||
           (!condition.is_negated && condition.values.empty() && ends.least >= condition.least &&
            ends.most <= condition.most);
  });
}

void TaskScan::add_matches(const BlockEntry& entry) {
  const TaskBlock& block = *blocks_.emplace_back(table_.load(entry, connection_.view_time()));
  rows_.resize(block.size());
  std::iota(rows_.begin(), rows_.end(), 0);
  const auto keep = [&](const auto& passes) { std::erase_if(rows_, std::not_fn(passes)); };
  if (entry.removed.any()) keep([&](std::size_t row) { return !entry.removed[row]; });
  if (filter_.tests_ids()) {
    const PackedColumn& heads = block.column(TaskField::IdHead);
    keep([&](std::size_t row) {
      const std::int64_t head = heads[row];
      return head >= filter_.least_id.words[0] && head <= filter_.most_id.words[0] &&
             filter_.holds_for(id_of(TaskRef{&block, row}));
    });
  }
  for (const TaskCondition& condition : filter_.conditions) {
    const TaskField::Field field = block.stored_as(condition.field);
    if (field >= TaskField::kStored) {
      keep([&](std::size_t row) { return condition.holds_for(block.value(field, row)); });
      continue;
    }
    const PackedColumn& column = block.column(field);
    const std::optional<bool> verdict = verdict_on(column, condition);
    if (verdict == false) return;
    if (!verdict) keep([&](std::size_t row) { return condition.holds_for(column[row]); });
  }
  for (const std::size_t row : rows_) matches_.push_back({&block, row});
}

void TaskScan::put_in_order() {
  if (order_ == ScanOrder::Any || matches_.empty()) return;
  // Each block is in order by itself.
  if (matches_.front().block != matches_.back().block) {
    std::array<TaskRef, kTasksPerStripe> by_seq{};
    for (const TaskRef& task : matches_)
      by_seq[static_cast<std::size_t>(task[TaskField::Seq]) % kTasksPerStripe] = task;
    matches_.clear();
    std::ranges::copy_if(by_seq, std::back_inserter(matches_), &TaskRef::block);
  }
  if (order_ == ScanOrder::NewestFirst) std::ranges::reverse(matches_);
}

}  // namespace rayscope
