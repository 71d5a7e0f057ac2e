#pragma once

#include <functional>

#include "base/outage_log.h"
#include "cloudwatch/metrics/ray_selection.h"
#include "net/address.h"

namespace rayscope::cloudwatch {

// A process on the head that serves its own metrics and reports none to the node's agent: the
// autoscaler or the dashboard.
struct ScrapeTarget {
  std::string name;
  std::function<Result<std::optional<std::string>>()> address;  // nothing if it does not run
  Fields headers;
};

class HeadScrape {
 public:
  explicit HeadScrape(ScrapeTarget target)
      : target_(std::move(target)), job_(fmt::format("read the {}'s metrics", target_.name)) {}
  HeadScrape(const HeadScrape&) = delete;
  HeadScrape& operator=(const HeadScrape&) = delete;

  // A failure is logged and counted, and leaves the target out of this round.
  void read_into(RaySelection& selection);

 private:
  Result<std::string> fetch() const;

  const ScrapeTarget target_;
  const std::string job_;
  OutageLog outage_{job_};
};

}  // namespace rayscope::cloudwatch
