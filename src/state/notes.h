#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace rayscope {

// Comes with every answer, and says how old and how complete it is.
struct Notes {
  std::int64_t age_ms = 0;               // since its oldest source was read
  std::vector<std::string> unreachable;  // a sentence for each source that is down
  std::vector<std::string> warnings;
  std::map<std::string, std::int64_t> lost;  // counts, by the counter's name in /metrics
  std::vector<std::string>
      silent_nodes;  // the ids of nodes that did not answer, whose rows are stale

  bool partial() const { return !unreachable.empty(); }

  void add(const Notes& other) {
    age_ms = std::max(age_ms, other.age_ms);
    for (const auto list : {&Notes::unreachable, &Notes::warnings, &Notes::silent_nodes}) {
      for (const std::string& entry : other.*list) {
        if (std::ranges::count(this->*list, entry) == 0) (this->*list).push_back(entry);
      }
    }
    for (const auto& [kind, count] : other.lost) lost[kind] += count;
  }
};

}  // namespace rayscope
