#pragma once

#include <string_view>

#include "ray/gcs/gcs_client.h"

namespace rayscope {

// Publishes an agent's messages on the GCS's pub/sub channels.
class GcsPublisher {
 public:
  GcsPublisher(const GcsClient& gcs, const RayDialect& dialect) : gcs_(gcs), dialect_(dialect) {}

  // Ray's dashboard subscribes to these.
  Status publish_node_stats(std::string_view node_id_hex, std::string_view json,
                            Deadline deadline) const;
  // Every driver prints the message.
  Status publish_error(std::string_view type, std::string_view message, Deadline deadline) const;

 private:
  struct Message;
  Status publish(const Message& message, Deadline deadline) const;

  const GcsClient& gcs_;
  RayDialect dialect_;
};

}  // namespace rayscope
