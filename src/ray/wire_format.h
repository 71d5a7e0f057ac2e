#pragma once

#include <string>

namespace rayscope {

// The messages and methods of Ray's that this binary was built with (proto/ray and its imports),
// as a serialised FileDescriptorSet. The launch hook compares it with a Ray that it does not know.
std::string wire_format_descriptors();

}  // namespace rayscope
