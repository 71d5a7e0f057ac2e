#include "ray/wire_format.h"

#include <google/protobuf/descriptor.pb.h>

#include <algorithm>
#include <vector>

#include "ray/services.pb.h"

namespace rayscope {

std::string wire_format_descriptors() {
  google::protobuf::FileDescriptorSet descriptors;
  std::vector files = {ray::rpc::HealthCheckRequest::descriptor()->file()};
  for (std::size_t next = 0; next < files.size(); ++next) {
    files[next]->CopyTo(descriptors.add_file());
    for (int i = 0; i < files[next]->dependency_count(); ++i) {
      const auto* imported = files[next]->dependency(i);
      if (std::ranges::count(files, imported) == 0) files.push_back(imported);
    }
  }
  return descriptors.SerializeAsString();
}

}  // namespace rayscope
