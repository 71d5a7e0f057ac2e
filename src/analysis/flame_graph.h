#pragma once

#include <map>

#include "model/stack.h"

namespace rayscope {

// The time that many processes spent in each stack, added up.
class FlameGraph {
 public:
  // `label` becomes the outermost frame.
  void add(const std::string& label, const std::vector<ProfileSample>& samples);
  bool empty() const { return stacks_.empty(); }

  std::string to_speedscope(std::string_view title) const;
  // The image holds no script. Pointing at a frame shows its whole name and its share.
  std::string to_svg(std::string_view title) const;

 private:
  std::map<std::vector<std::string>, double> stacks_;  // milliseconds by frames, outermost first
};

}  // namespace rayscope
