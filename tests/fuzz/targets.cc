#include "fuzz/targets.h"

namespace rayscope::fuzz {

const std::vector<Target>& all_targets() {
  static const std::vector<Target> kTargets = [] {
    std::vector<Target> targets;
    for (const auto list :
         {question_targets, intake_targets, config_targets, text_targets, process_targets,
          library_targets, replica_targets, run_targets, store_targets, assistant_targets}) {
      for (Target& target : list()) targets.push_back(std::move(target));
    }
    return targets;
  }();
  return kTargets;
}

}  // namespace rayscope::fuzz
