#pragma once

#include <vector>

#include "model/node.h"
#include "model/resource.h"
#include "ray/decode_context.h"
#include "ray/rpc/rpc_channel.h"

// Reads the objects and runtime environments of one node. The GCS does not have these.
namespace rayscope {

inline constexpr std::int64_t kMaxObjectsPerNode = 100'000;
inline constexpr std::int64_t kMaxRuntimeEnvsPerNode = 10'000;

struct NodeRead {
  std::vector<Row> rows;
  std::int64_t left_out = 0;  // rows past the bound for one node
};

Result<NodeRead> read_objects(const NodeInfo& node, const Credentials& credentials,
                              Deadline deadline);
Result<NodeRead> read_runtime_envs(const NodeInfo& node, const Credentials& credentials,
                                   const DecodeContext& decoding, Deadline deadline);

}  // namespace rayscope
