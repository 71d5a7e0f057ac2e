#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "state/summary.h"

namespace rayscope {

// A task, an actor, or a GROUP of siblings with one name.
struct LineageNode {
  std::string name;
  std::string type;
  std::string id;  // empty for a group
  std::optional<std::int64_t> first_time_ms;
  std::int64_t instances = 1;  // how many tasks or actors it stands for
  Tally states;                // of it and all below it
  std::vector<LineageNode> children;
};

struct Lineage {
  std::vector<LineageNode> roots;
  SummaryGroup all;
};

enum class LineageShape : std::uint8_t {
  Merged,   // siblings with one name become one node, and so on downwards
  Grouped,  // as in Ray: siblings with one name sit under a GROUP
};

inline constexpr std::int64_t kMaxLineageTasks = 500'000;

Lineage build_lineage(Reader& reader, const Selection& tasks, LineageShape shape, Notes& notes);

}  // namespace rayscope
