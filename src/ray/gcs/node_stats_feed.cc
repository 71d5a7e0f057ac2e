#include "ray/gcs/node_stats_feed.h"

#include "base/text.h"
#include "ray/protobuf_fields.h"
#include "ray/pubsub.pb.h"

namespace rayscope {
namespace {

namespace rpc = ray::rpc;

constexpr std::string_view kStatsKeyPrefix = "RAY_REPORTER:";
constexpr std::size_t kSubscriberIdBytes = 28;

Status send_commands(const GcsClient& gcs, const RayDialect& dialect, const std::string& subscriber,
                     const std::set<std::string>& node_ids, bool subscribes, Deadline deadline) {
  rpc::GcsSubscriberCommandBatchRequest request;
  request.set_subscriber_id(subscriber);
  for (const std::string& node_id : node_ids) {
    rpc::Command& command = *request.add_commands();
    command.set_channel_type(static_cast<rpc::ChannelType>(rpc::RAY_NODE_RESOURCE_USAGE_CHANNEL +
                                                           dialect.channel_number_offset));
    command.set_key_id(std::string(kStatsKeyPrefix) + node_id);
    subscribes ? (void)command.mutable_subscribe_message()
               : (void)command.mutable_unsubscribe_message();
  }
  TRY(gcs.call<rpc::GcsSubscriberCommandBatchReply>(dialect.subscribe_method, request, deadline));
  return {};
}

}  // namespace

Status listen_for_node_stats(
    const GcsClient& gcs, const RayDialect& dialect, std::set<std::string> node_ids,
    Deadline deadline,
    const std::function<void(const std::string& node_id, std::string_view)>& take) {
  // The GCS may abort on a channel that it does not expect.
  if (dialect.support != RaySupport::Known) {
    return fail(ErrorKind::Unsupported, "rayscope reads them only from Ray {} to {}",
                kOldestSupportedRay, kNewestKnownRay);
  }
  // The GCS keeps a subscriber for minutes after its last poll, so each thread reuses one.
  thread_local const std::string kSubscriber =
      from_hex(random_hex(kSubscriberIdBytes)).value_or("");
  const std::set<std::string> subscribed = node_ids;
  TRY(send_commands(gcs, dialect, kSubscriber, subscribed, true, deadline));
  thread_local rpc::GcsSubscriberPollRequest poll;
  poll.set_subscriber_id(kSubscriber);
  const auto field_number = [&](int newest) {
    return static_cast<std::uint32_t>(newest + dialect.channel_number_offset);
  };
  const auto read_message = [&](std::string_view message) {
    poll.set_max_processed_sequence_id(static_cast<std::int64_t>(
        find_varint(message, field_number(rpc::PubMessage::kSequenceIdFieldNumber))));
    const std::string_view key = find_bytes(message, rpc::PubMessage::kKeyIdFieldNumber);
    const std::string node_id(key.substr(std::min(key.size(), kStatsKeyPrefix.size())));
    if (!subscribed.contains(node_id)) return;
    node_ids.erase(node_id);
    take(node_id,
         find_bytes(find_bytes(message,
                               field_number(rpc::PubMessage::kNodeResourceUsageMessageFieldNumber)),
                    rpc::NodeResourceUsage::kJsonFieldNumber));
  };
  while (!node_ids.empty()) {
    const auto reply =
        gcs.channel().call_raw(dialect.poll_method, poll.SerializeAsString(), deadline);
    if (!reply) break;
    poll.set_publisher_id(
        std::string(find_bytes(*reply, rpc::GcsSubscriberPollReply::kPublisherIdFieldNumber)));
    for_each_field(*reply, [&](pbf_reader& field) {
      if (field.tag_and_type() == bytes_field(rpc::GcsSubscriberPollReply::kPubMessagesFieldNumber))
        read_message(field.get_view());
    });
  }
  return send_commands(gcs, dialect, kSubscriber, subscribed, false, after(1s));
}

}  // namespace rayscope
