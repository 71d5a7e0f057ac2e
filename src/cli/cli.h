#pragma once

namespace rayscope {

// Returns the exit code.
int run_cli(int argc, char** argv);

}  // namespace rayscope
