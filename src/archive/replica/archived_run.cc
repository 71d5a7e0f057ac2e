#include "archive/run.h"

namespace rayscope {

std::shared_ptr<Run> run_in_archive(Objects objects, std::string name) {
  return run_in_file(objects->url() + "/" + name);
}

}  // namespace rayscope
