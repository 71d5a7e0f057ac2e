#include "metrics/own_counters.h"

#include "base/counters.h"
#include "base/format.h"

namespace rayscope {

void append_own_counters(std::string& out) {
  std::string losses =
      "# HELP rayscope_lost_total Data that was dropped, by the way in which it was lost.\n"
      "# TYPE rayscope_lost_total counter\n";
  for (const Counter* counter : Counter::all()) {
    if (counter->is_loss()) {
      losses += fmt::format("# {0}: {1}\nrayscope_lost_total{{kind=\"{0}\"}} {2}\n",
                            counter->name(), counter->help(), counter->value());
    } else {
      out += fmt::format(
          "# HELP rayscope_{0}_total {1}\n# TYPE rayscope_{0}_total counter\nrayscope_{0}_total "
          "{2}\n",
          counter->name(), counter->help(), counter->value());
    }
  }
  out += losses;
}

}  // namespace rayscope
