#include "base/system.h"
#include "cli/cli.h"

int main(int argc, char** argv) {
  rayscope::prepare_process();
  return rayscope::run_cli(argc, argv);
}
