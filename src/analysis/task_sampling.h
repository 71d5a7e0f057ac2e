#pragma once

// What the lanes and the charts share: visiting all the tasks of a period, or a fair sample.

#include "state/state_service.h"

namespace rayscope {

// Unix milliseconds.
struct Period {
  std::int64_t from = 0;
  std::int64_t to = 0;
};

struct ChosenTasks {
  Selection selection;
  std::int64_t matched = 0;
  Notes notes;
};

// Brings the tasks up to date, and counts those that match. The filters may hold short ids and
// names. The tasks that stand for drivers are left out.
Result<ChosenTasks> choose_tasks(StateService& state, Selection tasks, Deadline deadline);

// `weight` is the number of tasks that the visited one stands for.
using WeightedVisit = std::function<void(const Record& task, std::int64_t weight)>;

// Visits every task and returns true if there are few. Otherwise visits a sample of bounded size,
// taken mostly from the tasks that were submitted in `focus`. The same tasks give the same sample.
bool sample_tasks(StateView& view, const ChosenTasks& tasks, const StateView::ColumnNames& columns,
                  Period focus, const WeightedVisit& visit);

}  // namespace rayscope
