#include "archive/objects/object_store.h"

namespace rayscope {

Result<Objects> open_object_store(std::string_view url) {
  return invalid("cannot open {}.", url);
}

}  // namespace rayscope
