#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "state/summary.h"

namespace rayscope {

// A task, an actor, or a GROUP of siblings with the same name.
struct LineageNode {
  std::string name;
  std::string type;
  std::string id;  // empty if it stands for several
  std::optional<std::int64_t> first_time_ms;
  std::int64_t instances = 1;  // how many tasks or actors it stands for
  Tally states;                // of its attempts and those of all its descendants
  std::vector<LineageNode> children;
};

struct Lineage {
  std::vector<LineageNode> roots;
  SummaryGroup all;
};

enum class LineageShape : std::uint8_t {
  Merged,   // siblings with the same name become one node, and so do their children
  Grouped,  // as in Ray: siblings with the same name sit under a GROUP
};

inline constexpr std::int64_t kMaxLineageTasks = 500'000;

Lineage build_lineage(Reader& reader, const Selection& tasks, LineageShape shape, Notes& notes);

}  // namespace rayscope
