#include <cstdlib>

#include "base/system.h"
#include "cli/cli.h"

int main(int argc, char** argv) {
  rayscope::prepare_process();
  // _Exit skips the destructors of statics, which threads that wait for a frozen node may still
  // use.
  std::_Exit(rayscope::run_cli(argc, argv));
}
