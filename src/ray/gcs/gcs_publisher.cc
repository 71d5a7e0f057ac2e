#include "ray/gcs/gcs_publisher.h"

#include "base/text.h"
#include "ray/protobuf_fields.h"

// These messages are written field by field. Their numbers depend on Ray's version, which one
// .proto file cannot express.
namespace rayscope {

// The numbers are those of the newest Ray. publish() applies the dialect's offset.
struct GcsPublisher::Message {
  int channel;
  int payload_field;
  std::string key;
  std::string payload;
};

namespace {

constexpr int kErrorChannel = 6, kErrorField = 10;
constexpr int kNodeStatsChannel = 8, kNodeStatsField = 12;

// A message whose only field, number 1, holds `bytes`.
std::string wrap(std::string_view bytes) {
  std::string message;
  pbf_writer{message}.add_bytes(1, bytes);
  return message;
}

}  // namespace

Status GcsPublisher::publish(const Message& message, Deadline deadline) const {
  constexpr int kChannelField = 1, kKeyField = 2;
  const int offset = dialect_.channel_number_offset;
  std::string bytes;
  pbf_writer fields(bytes);
  fields.add_enum(kChannelField, message.channel + offset);
  fields.add_bytes(kKeyField, message.key);
  fields.add_bytes(message.payload_field + offset, message.payload);

  const auto sent = gcs_.channel().call_raw(dialect_.publish_method, wrap(bytes), deadline);
  if (!sent) return gcs_.describe(sent.error());
  return {};
}

Status GcsPublisher::publish_node_stats(std::string_view node_id_hex, std::string_view json,
                                        Deadline deadline) const {
  return publish(
      {kNodeStatsChannel, kNodeStatsField, "RAY_REPORTER:" + std::string(node_id_hex), wrap(json)},
      deadline);
}

Status GcsPublisher::publish_error(std::string_view type, std::string_view message,
                                   Deadline deadline) const {
  constexpr int kJobIdField = 1, kTypeField = 2, kMessageField = 3, kTimestampField = 4;
  const std::string every_job(4, '\xff');  // the nil job id
  std::string error;
  pbf_writer fields(error);
  fields.add_bytes(kJobIdField, every_job);
  fields.add_string(kTypeField, type);
  fields.add_string(kMessageField, valid_utf8(message));
  fields.add_double(kTimestampField, static_cast<double>(unix_ms()));
  return publish({kErrorChannel, kErrorField, to_hex(every_job), error}, deadline);
}

}  // namespace rayscope
