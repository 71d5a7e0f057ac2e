#pragma once

#include <string_view>

#include "ray/gcs/gcs_client.h"

namespace rayscope {

// What a node's agent announces through the GCS.
class GcsPublisher {
 public:
  // The caller goes by Ray's version: the GCS may abort on a channel that it does not expect.
  struct Form {
    bool has_one_service = false;  // before Ray 2.56
    bool has_old_numbers = false;  // before Ray 2.57
  };

  GcsPublisher(const GcsClient& gcs, Form form) : gcs_(gcs), form_(form) {}

  // For Ray's dashboard.
  Status publish_node_stats(std::string_view node_id_hex, std::string_view json,
                            Deadline deadline) const;
  // Every driver prints the message.
  Status publish_error(std::string_view type, std::string_view message, Deadline deadline) const;

 private:
  struct Message;
  Status publish(const Message& message, Deadline deadline) const;

  const GcsClient& gcs_;
  Form form_;
};

}  // namespace rayscope
