#pragma once

#include <map>
#include <set>

#include "aws/backoff.h"
#include "base/outage_log.h"
#include "cloudwatch/aws_client.h"

namespace rayscope::cloudwatch {

// The alarms that rayscope has made for `cluster`, recognized by a mark in their description.
Result<JsonArray> list_alarms(const Aws& aws, const std::string& cluster);
Status delete_alarms(const Aws& aws, const std::vector<std::string>& names);

// Keeps exactly one alarm for each template and live node. Only the head runs this, so the alarms
// of a dead node are still removed, and a single writer can respect AWS's rate limit. Listing,
// deleting and putting are retried separately, as is each alarm, so one failure blocks no other.
class AlarmSync {
 public:
  // Makes at most one call of each kind. Returns the time at which to call it again.
  Deadline sync(const Aws& aws, const std::string& cluster, const std::vector<Json>& templates,
                const std::set<std::string>& instances);
  void remove_all(const Aws& aws);

 private:
  // Decides which alarms one operation is tried on next.
  class Retries {
   public:
    explicit Retries(std::string_view job) : outage_(job) {}

    // Picks up to `most` alarms that have not failed. If there are none, picks the failed alarm
    // whose retry is due first, provided that it is due now.
    std::vector<std::string> pick(const std::vector<std::string>& pending, std::size_t most);
    // When to pick again, after a pick that returned nothing.
    Deadline next_try() const { return next_try_; }
    // Records the outcome of a call, and returns whether it succeeded.
    bool note(const std::vector<std::string>& tried, const Status& outcome);

   private:
    struct Failure {
      Deadline retry_at;
      Millis pause{};
    };

    std::map<std::string, Failure> failures_;
    aws::Backoff backoff_;
    Deadline paused_until_;
    Deadline next_try_;
    OutageLog outage_;
  };

  void refresh_listing(const Aws& aws);
  // These return whether they made a call.
  bool delete_some(const Aws& aws, const std::map<std::string, Json>& wanted);
  bool put_one(const Aws& aws, const std::map<std::string, Json>& wanted);

  std::map<std::string, std::string> descriptions_;  // of the existing alarms, by name
  std::string cluster_;
  Deadline next_listing_;
  aws::Backoff listing_backoff_;
  OutageLog listing_outage_{"list the CloudWatch alarms"};
  Retries deletes_{"delete CloudWatch alarms"};
  Retries puts_{"put CloudWatch alarms"};
};

}  // namespace rayscope::cloudwatch
