#pragma once

#include <grpcpp/support/byte_buffer.h>

#include <string_view>

namespace rayscope {

inline grpc::ByteBuffer to_buffer(std::string_view bytes) {
  const grpc::Slice slice(bytes.data(), bytes.size());
  return {&slice, 1};
}

}  // namespace rayscope
