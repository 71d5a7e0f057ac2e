#include "analysis/task_sampling.h"

#include <bit>

#include "base/text.h"

namespace rayscope {
namespace {

constexpr std::int64_t kMostVisitedWhole = 30'000;
constexpr std::int64_t kSampledInFocus = 8192;
constexpr std::int64_t kSampledOutside = 1024;
constexpr std::int64_t kLandmarks = 256;

// Tasks are stored in the order of their submission, so a period is roughly a range of positions.
using Positions = StateView::Positions;

// A power of two, so that the sample changes little as tasks arrive.
std::int64_t stride_for(Positions range, std::int64_t wanted) {
  return static_cast<std::int64_t>(
      std::bit_ceil(static_cast<std::uint64_t>((range.end - range.begin) / wanted + 1)));
}

// Picks one position from each stride, at a varying offset. Workloads repeat, so a fixed offset
// could meet the same kind of task every time.
std::vector<std::int64_t> pick(Positions range, std::int64_t stride) {
  std::vector<std::int64_t> picked;
  for (std::int64_t start = range.begin / stride * stride; start < range.end; start += stride) {
    const auto offset = static_cast<std::int64_t>(stable_hash(std::to_string(start)) >> 24U);
    const std::int64_t position = start + offset % stride;
    if (position >= range.begin && position < range.end) picked.push_back(position);
  }
  return picked;
}

Positions positions_around(StateView& view, const ResourceSpec& spec, Positions all,
                           Period period) {
  Positions around = all;
  for (const auto& [position, task] :
       view.at_positions({&spec}, {"creation_time_ms"}, pick(all, stride_for(all, kLandmarks)))) {
    if (!task.has("creation_time_ms")) continue;
    if (task.integer("creation_time_ms") < period.from) around.begin = position;
    if (task.integer("creation_time_ms") > period.to) return {around.begin, position};
  }
  return around;
}

}  // namespace

Result<ChosenTasks> choose_tasks(StateService& state, Selection tasks, Deadline deadline) {
  TRY(state.resolve_ids(tasks, deadline));
  tasks.where("type", Operator::NotEqual, "DRIVER_TASK");
  TRY_ASSIGN(Answer<Page> counted,
             state.list({tasks, {}, {}, 0}, {.deadline = deadline, .paging = false}));
  return ChosenTasks{std::move(tasks), counted.content.matched, std::move(counted.notes)};
}

bool sample_tasks(StateView& view, const ChosenTasks& tasks, const StateView::ColumnNames& columns,
                  Period focus, const WeightedVisit& visit) {
  if (tasks.matched <= kMostVisitedWhole) {
    view.scan(tasks.selection, columns, [&](const Record& task) {
      visit(task, 1);
      return true;
    });
    return true;
  }
  const ResourceSpec& spec = *tasks.selection.spec;
  const Positions all = view.positions_of(spec);
  const Positions inside = positions_around(view, spec, all, focus);
  for (const auto& [range, wanted] :
       {std::pair(Positions{all.begin, inside.begin}, kSampledOutside),
        std::pair(inside, kSampledInFocus),
        std::pair(Positions{inside.end, all.end}, kSampledOutside)}) {
    const std::int64_t stride = stride_for(range, wanted);
    for (const auto& [position, task] :
         view.at_positions(tasks.selection, columns, pick(range, stride)))
      visit(task, stride);
  }
  return false;
}

}  // namespace rayscope
