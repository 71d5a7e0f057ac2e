#include "cloudwatch/metrics/head_scrapes.h"

#include "base/counters.h"
#include "net/http/http_client.h"

namespace rayscope::cloudwatch {
namespace {

constexpr Millis kScrapeTime = 5s;
constexpr std::size_t kMaxScrapeBytes = 16U << 20U;

Counter failures("cloudwatch_scrape_failures",
                 "Times that the autoscaler's or the dashboard's metrics could not be read.");

}  // namespace

void HeadScrape::read_into(RaySelection& selection) {
  const auto text = fetch();
  if (!outage_.note(text)) {
    failures.add();
  } else if (!text->empty()) {
    selection.read(*text, target_.name);
  }
}

Result<std::string> HeadScrape::fetch() const {
  TRY_ASSIGN(const auto advertised, target_.address());
  if (!advertised) return std::string();
  TRY_ASSIGN(const Address address, parse_address(*advertised));
  TRY_ASSIGN(HttpResponse reply, http_fetch(address, {"GET", "/metrics", target_.headers},
                                            after(kScrapeTime), kMaxScrapeBytes));
  if (reply.status == 200) return std::move(reply.body);
  return fail(ErrorKind::Unavailable, "{} answered HTTP {}", *advertised, reply.status);
}

}  // namespace rayscope::cloudwatch
