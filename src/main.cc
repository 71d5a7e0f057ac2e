#include <cstdlib>

#include "base/system.h"
#include "cli/cli.h"

int main(int argc, char** argv) {
  rayscope::prepare_process();
  // Threads may still be calling a frozen node, and must not see the statics destroyed.
  std::_Exit(rayscope::run_cli(argc, argv));
}
