#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace rayscope::fuzz {

struct Target {
  std::string name;
  // Throws if the input breaks one of the target's rules.
  void (*run)(std::string_view input);
  std::vector<std::string> seeds;
};

const std::vector<Target>& all_targets();

std::vector<Target> assistant_targets();
std::vector<Target> config_targets();
std::vector<Target> intake_targets();
std::vector<Target> library_targets();
std::vector<Target> process_targets();
std::vector<Target> question_targets();
std::vector<Target> replica_targets();
std::vector<Target> run_targets();
std::vector<Target> store_targets();
std::vector<Target> text_targets();

inline void require(bool holds, std::string_view rule) {
  if (!holds) throw std::logic_error(std::string(rule));
}

}  // namespace rayscope::fuzz
