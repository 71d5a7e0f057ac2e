#pragma once

#include <functional>

#include "model/node.h"
#include "ray/gcs/gcs_client.h"

namespace rayscope {

// Gives `take` a node's Prometheus text line by line, as it may be tens of megabytes.
Status read_metrics_page(const NodeInfo& node, const Credentials& credentials, Deadline deadline,
                         const std::function<void(std::string_view line)>& take);

}  // namespace rayscope
