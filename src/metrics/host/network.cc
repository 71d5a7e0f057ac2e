#include "metrics/host/network.h"

#include "base/text.h"

namespace rayscope {

NetworkTraffic NetworkCollector::collect(Clock::time_point now) {
  constexpr std::size_t kReceivedColumn = 0;
  constexpr std::size_t kSentColumn = 8;
  double sent = 0;
  double received = 0;
  const std::string table = read_host_file(roots_.proc + "/net/dev");
  for (const std::string_view line : split(table, '\n')) {
    const std::size_t colon = line.rfind(':');
    if (colon == std::string_view::npos || !trim(line).starts_with('e')) continue;
    const auto columns = words_of(line.substr(colon + 1));
    received += number_at(columns, kReceivedColumn);
    sent += number_at(columns, kSentColumn);
  }
  return {sent_.update(now, sent), received_.update(now, received)};
}

}  // namespace rayscope
