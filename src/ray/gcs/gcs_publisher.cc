#include "ray/gcs/gcs_publisher.h"

#include <google/protobuf/unknown_field_set.h>

#include <bit>

#include "base/text.h"

namespace rayscope {

// Numbered as in the newest Ray.
struct GcsPublisher::Message {
  int channel;
  int payload_field;
  std::string key;
  std::string payload;
};

namespace {

// One message has two numberings here, which a .proto file cannot express.
using ProtoFields = google::protobuf::UnknownFieldSet;

constexpr int kErrorChannel = 6, kErrorField = 10;
constexpr int kNodeStatsChannel = 8, kNodeStatsField = 12;

std::string serialise(const ProtoFields& fields) {
  std::string bytes;
  fields.SerializeToString(&bytes);
  return bytes;
}

std::string only_field(std::string_view bytes) {
  ProtoFields message;
  message.AddLengthDelimited(1)->assign(bytes);
  return serialise(message);
}

}  // namespace

Status GcsPublisher::publish(const Message& message, Deadline deadline) const {
  const int shift = dialect_.channel_number_offset;
  ProtoFields fields;
  fields.AddVarint(1, message.channel + shift);
  fields.AddLengthDelimited(2, message.key);
  fields.AddLengthDelimited(message.payload_field + shift, message.payload);

  const auto sent =
      gcs_.channel().call_raw(dialect_.publish_method, only_field(serialise(fields)), deadline);
  if (!sent) return gcs_.describe(sent.error());
  return {};
}

Status GcsPublisher::publish_node_stats(std::string_view node_id_hex, std::string_view json,
                                        Deadline deadline) const {
  return publish({kNodeStatsChannel, kNodeStatsField, "RAY_REPORTER:" + std::string(node_id_hex),
                  only_field(json)},
                 deadline);
}

Status GcsPublisher::publish_error(std::string_view type, std::string_view message,
                                   Deadline deadline) const {
  const std::string every_job(4, '\xff');
  ProtoFields error;
  error.AddLengthDelimited(1, every_job);
  error.AddLengthDelimited(2)->assign(type);
  error.AddLengthDelimited(3, valid_utf8(message));
  error.AddFixed64(4, std::bit_cast<std::uint64_t>(static_cast<double>(unix_ms())));
  return publish({kErrorChannel, kErrorField, to_hex(every_job), serialise(error)}, deadline);
}

}  // namespace rayscope
