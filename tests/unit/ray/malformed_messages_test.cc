#include <gmock/gmock.h>

#include "ray/agent/metric_decoders.h"
#include "ray/protobuf_fields.h"
#include "ray/tasks/pushed_tasks.h"

namespace rayscope {
namespace {

using testing::ElementsAre;

// A field that claims five bytes and has one.
constexpr const char* kTruncated = "\x0a\x05x";

std::string nested(std::uint32_t number, const std::string& bytes) {
  std::string message;
  pbf_writer{message}.add_bytes(number, bytes);
  return message;
}

std::string varint(std::uint32_t number, std::uint64_t value) {
  std::string message;
  pbf_writer{message}.add_uint64(number, value);
  return message;
}

std::string real(std::uint32_t number, double value) {
  std::string message;
  pbf_writer{message}.add_double(number, value);
  return message;
}

// One entry of RayEventsData.events, with a lifecycle event for the task whose id repeats `letter`.
std::string lifecycle_event(char letter, const std::string& fields = "") {
  return nested(1, nested(9, nested(1, std::string(24, letter)) + fields));
}

struct DecodedTasks {
  explicit DecodedTasks(const std::string& request) {
    losses = *decode_pushed_tasks(request, {}, [&](std::span<const TaskUpdate> updates) {
      tasks.insert(tasks.end(), updates.begin(), updates.end());
      return Status();
    });
  }

  std::vector<TaskUpdate> tasks;
  TaskEventLosses losses;
};

TEST(PushedTasks, AMalformedEventCostsOnlyItself) {
  for (const std::string& bad : {nested(1, kTruncated), nested(1, varint(9, 1)),
                                 lifecycle_event('x', kTruncated), lifecycle_event('x', "\x48")}) {
    const std::string request = nested(1, lifecycle_event('a') + bad + lifecycle_event('b'));
    EXPECT_EQ(*count_events(request), 3);
    const DecodedTasks decoded(request);
    EXPECT_EQ(decoded.tasks.size(), 2);
    EXPECT_EQ(decoded.losses.unreadable, 1);
  }
}

TEST(PushedTasks, ATruncatedRequestKeepsTheEventsBeforeTheFault) {
  const std::string request =
      nested(1, lifecycle_event('a') + kTruncated) + nested(1, lifecycle_event('b'));
  EXPECT_EQ(count_events(request).error().kind, ErrorKind::InvalidArgument);
  const DecodedTasks decoded(request);
  EXPECT_EQ(decoded.tasks.size(), 1);
  EXPECT_EQ(decoded.losses.unreadable, 1);
}

TEST(PushedTasks, AFieldOfTheWrongWireTypeIsSkipped) {
  const std::string node_id_as_number = varint(5, 3);
  const std::string pid_as_text = nested(7, "xyz");
  const DecodedTasks decoded(
      nested(1, lifecycle_event('a', node_id_as_number + pid_as_text + nested(6, "w"))));
  ASSERT_EQ(decoded.tasks.size(), 1);
  EXPECT_EQ(decoded.tasks[0].text[TaskText::NodeId], std::nullopt);
  EXPECT_EQ(decoded.tasks[0].number[TaskNumber::WorkerPid], std::nullopt);
  EXPECT_EQ(decoded.tasks[0].text[TaskText::WorkerId], "77");
  EXPECT_EQ(decoded.losses.unreadable, 0);
}

struct PointPrinter : MetricSink {
  void begin(const MetricInfo& /*info*/) override {}
  void add(const MetricPoint& point) override {
    std::string text = fmt::format("{}", point.value);
    for (const auto& [key, value] : point.labels()) text += fmt::format(" {}={}", key, value);
    for (const double bound : point.bounds) text += fmt::format(" le{}", bound);
    points.push_back(text);
  }

  // `data` is the metric's gauge, sum or histogram field.
  Status decode(const std::string& data) {
    return decode_otlp(nested(1, nested(2, nested(2, nested(1, "name") + data))), *this);
  }

  std::vector<std::string> points;
};

TEST(Otlp, AMalformedPointFailsTheRequestAfterThePointsBeforeIt) {
  PointPrinter sink;
  const Status status =
      sink.decode(nested(5, nested(1, real(4, 1)) + nested(1, kTruncated) + nested(1, real(4, 3))));
  EXPECT_EQ(status.error().kind, ErrorKind::InvalidArgument);
  EXPECT_THAT(sink.points, ElementsAre("1"));
}

TEST(Otlp, AMalformedLabelValueReadsAsEmpty) {
  const auto label = [](const char* key, const std::string& value) {
    return nested(7, nested(1, key) + nested(2, value));
  };
  PointPrinter sink;
  EXPECT_TRUE(sink.decode(nested(5, nested(1, label("cut", kTruncated) + label("flag", "\x10") +
                                                  label("count", varint(3, 7)) + real(4, 1)))));
  EXPECT_THAT(sink.points, ElementsAre("1 cut= flag= count=7"));
}

TEST(Otlp, BoundsMayBePackedOrNot) {
  std::string packed;
  const std::array bounds = {1.5, 2.5};
  pbf_writer{packed}.add_packed_double(7, bounds.begin(), bounds.end());
  PointPrinter sink;
  EXPECT_TRUE(sink.decode(nested(9, nested(1, packed) + nested(1, real(7, 1.5) + real(7, 2.5)))));
  EXPECT_THAT(sink.points, ElementsAre("0 le1.5 le2.5", "0 le1.5 le2.5"));
}

}  // namespace
}  // namespace rayscope
