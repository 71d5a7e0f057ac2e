#pragma once

#include <map>

#include "model/stack.h"

namespace rayscope {

// A frame under one chain of callers. Boxes of one depth lie side by side.
struct FlameBox {
  const std::string* name;
  std::size_t depth;
  double start_ms;
  double end_ms;
};

// The time that many processes spent in each stack, added up.
class FlameGraph {
 public:
  // `label` becomes the outermost frame.
  void add(const std::string& label, const std::vector<ProfileSample>& samples);
  bool empty() const { return stacks_.empty(); }

  // Each box is followed by those that it called. The names point into this graph.
  std::vector<FlameBox> boxes() const;
  std::string to_speedscope(std::string_view title) const;
  // The image holds no script. Pointing at a frame shows its whole name and its share.
  std::string to_svg(std::string_view title) const;

 private:
  std::map<std::vector<std::string>, double> stacks_;  // milliseconds by frames, outermost first
};

// Keeps at most `limit` boxes, which are the widest, and so have their callers among them.
void keep_widest_boxes(std::vector<FlameBox>& boxes, std::size_t limit);

}  // namespace rayscope
