// libFuzzer's entry points. FUZZ_TARGET names the target, and FUZZ_CORPUS the folder for its seeds.
// Without a target, this lists them.

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <iostream>

#include "base/system.h"
#include "fuzz/targets.h"

namespace {

const rayscope::fuzz::Target* chosen = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int*, char***) {
  using rayscope::env;
  const auto& targets = rayscope::fuzz::all_targets();
  const auto found =
      std::ranges::find(targets, env("FUZZ_TARGET").value_or(""), &rayscope::fuzz::Target::name);
  if (found == targets.end()) {
    for (const auto& target : targets) std::cout << target.name << '\n';
    std::exit(env("FUZZ_TARGET") ? 2 : 0);
  }
  chosen = &*found;
  const auto corpus = env("FUZZ_CORPUS");
  for (std::size_t i = 0; corpus && i < chosen->seeds.size(); ++i)
    std::ofstream(fmt::format("{}/seed-{}", *corpus, i), std::ios::binary) << chosen->seeds[i];
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen->run({reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
