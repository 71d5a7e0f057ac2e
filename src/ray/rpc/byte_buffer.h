#pragma once

#include <grpcpp/support/byte_buffer.h>

#include <string_view>

namespace rayscope {

// Each connection keeps a buffer for its next read, which gRPC enlarges as needed. Its default of
// 8 KiB adds up to tens of megabytes on a cluster of thousands of nodes.
inline constexpr int kFirstReadBytes = 1024;

inline grpc::ByteBuffer to_buffer(std::string_view bytes) {
  const grpc::Slice slice(bytes.data(), bytes.size());
  return {&slice, 1};
}

}  // namespace rayscope
