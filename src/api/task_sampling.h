#pragma once

#include "api/route.h"

// What the timeline and the charts share: visiting tasks by time, all of them or a fair sample.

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

// Brings the tasks up to date, and reads the call's `filter` parameters as a list does.
Result<ChosenTasks> choose_tasks(const Call& call);

// The tasks that a visited row stands for.
using WeightedVisit = std::function<void(const Row&, std::int64_t weight)>;

// Visits every task if there are few, and returns true. Otherwise visits a sample of bounded size,
// most of it from the tasks that were submitted in `focus`. The same tasks give the same sample.
bool sample_tasks(Reader& reader, const ChosenTasks& tasks,
                  const std::vector<const Column*>& columns, Period focus,
                  const WeightedVisit& visit);

}  // namespace rayscope
