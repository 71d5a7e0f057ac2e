#pragma once

#include <atomic>
#include <string_view>

#include "ray/gcs_client.h"

namespace rayscope {

// What a node's agent announces through the GCS.
class GcsPublisher {
 public:
  explicit GcsPublisher(const GcsClient& gcs) : gcs_(gcs) {}

  // For Ray's dashboard.
  Status publish_node_stats(std::string_view node_id_hex, std::string_view json, Deadline deadline);
  // Every driver prints the message.
  Status publish_error(std::string_view type, std::string_view message, Deadline deadline);

 private:
  struct Message;
  Status publish(const Message& message, Deadline deadline);

  const GcsClient& gcs_;
  std::atomic<bool> gcs_is_older_ = false;
};

}  // namespace rayscope
