#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/query.h"
#include "state/notes.h"
#include "store/query/reader.h"

namespace rayscope {

using Tally = std::map<std::string, std::int64_t>;

struct SummaryGroup {
  std::string key;  // empty where the column is null
  std::int64_t count = 0;
  Tally states;
  Tally types;                      // of tasks, or of references to objects
  std::optional<TaskTimes> times;   // only from add_task_times()
  std::optional<Tally> superseded;  // by state; only from add_earlier_attempts()
  // The rest is filled in only for objects.
  Tally attempts;
  std::int64_t bytes = 0;
  std::set<std::string> workers;
  std::set<std::string> nodes;
};

struct Summary {
  const ResourceSpec* spec = nullptr;
  const Column* by = nullptr;
  std::vector<SummaryGroup> groups;  // largest first
  SummaryGroup all;
};

Summary summarize(Reader& reader, const Selection& selection, const Column& by, Notes& notes);
// `summary` must be that of `tasks`.
void add_task_times(Reader& reader, const Selection& tasks, Summary& summary);
// Says which of the counted attempts were followed by another, so that a task can be counted once.
void add_earlier_attempts(Reader& reader, Selection tasks, Summary& summary);

}  // namespace rayscope
