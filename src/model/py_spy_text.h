#pragma once

#include "model/stack.h"

// Reads what py-spy prints, with whole or shortened file names.

namespace rayscope {

// The output of `py-spy dump`. Of a very deep stack, only the two ends are kept.
std::vector<ThreadStack> parse_stack_dump(std::string_view dump);
// The same with --json, which alone says that a thread holds the GIL while it is blocked.
Result<std::vector<ThreadStack>> parse_json_stack_dump(std::string_view dump);

// The output of `py-spy record --format raw`, which took `rate` samples a second.
std::vector<ProfileSample> parse_raw_profile(std::string_view text, int rate);

// Says in one line why py-spy failed, and what to do about it.
std::string explain_py_spy_failure(std::string_view output);

}  // namespace rayscope
