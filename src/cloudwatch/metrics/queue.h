#pragma once

#include <deque>

#include "cloudwatch/aws_client.h"
#include "cloudwatch/config/agent_file.h"

namespace rayscope::cloudwatch {

struct Point {
  std::string name;
  Dimensions dimensions;
  std::string unit;
  double value = 0;
};

// The dimensions with these names, or nothing if any of them is missing.
std::optional<Dimensions> pick_dimensions(const Dimensions& all,
                                          const std::vector<std::string>& names);

// Points on their way to PutMetricData. When it is full, the oldest are dropped and counted.
class MetricQueue {
 public:
  void add(const std::string& space, const std::vector<Point>& points, Millis interval);
  // Sends one batch.
  Status send_some(const Aws& aws);
  bool empty() const { return bytes_ == 0; }

 private:
  struct Entry {
    std::string space;
    std::string json;
  };

  void drop_oldest();

  std::deque<Entry> entries_;
  std::size_t bytes_ = 0;
};

}  // namespace rayscope::cloudwatch
