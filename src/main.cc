#include <cstdlib>

#include "base/system.h"
#include "cli/cli.h"

// jemalloc's settings. By default it keeps four heaps for each core, caches large blocks in each
// thread, and holds freed pages for 10 s, all of which costs memory.
extern "C" const char* const malloc_conf =
    "narenas:2,tcache_max:2048,dirty_decay_ms:250,muzzy_decay_ms:0,thp:never";

int main(int argc, char** argv) {
  rayscope::prepare_process();
  // _Exit skips the destructors of statics, which threads that wait for a frozen node may still
  // use.
  std::_Exit(rayscope::run_cli(argc, argv));
}
