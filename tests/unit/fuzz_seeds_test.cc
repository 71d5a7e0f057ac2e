#include <gtest/gtest.h>

#include <random>

#include "base/text.h"
#include "fuzz/targets.h"

namespace rayscope::fuzz {
namespace {

std::string mutate(std::string input, std::mt19937& random) {
  const std::size_t at = random() % (input.size() + 1);
  const std::size_t length = random() % 4;
  if (random() % 3 == 0) return input.insert(at, input.substr(random() % (at + 1), length));
  return input.replace(at, random() % 2 == 0 ? 1 : length, 1, static_cast<char>(random()));
}

// `make fuzz` searches much further.
TEST(FuzzTargets, HoldForTheirSeedsAndSmallChangesToThem) {
  std::mt19937 random(9);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  for (const Target& target : all_targets()) {
    for (const std::string& seed : target.seeds) {
      for (int round = 0; round < 30; ++round) {
        const std::string input = round == 0 ? seed : mutate(mutate(seed, random), random);
        EXPECT_NO_THROW(target.run(input)) << target.name << " " << to_hex(input);
      }
    }
  }
}

}  // namespace
}  // namespace rayscope::fuzz
