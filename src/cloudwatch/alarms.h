#pragma once

#include <map>
#include <set>

#include "base/outage_log.h"
#include "cloudwatch/aws/backoff.h"
#include "cloudwatch/aws/client.h"

namespace rayscope::cloudwatch {

// The alarms that rayscope has made for `cluster`, which it knows by a mark in their description.
Result<JsonArray> list_alarms(const Aws& aws, const std::string& cluster);
Status delete_alarms(const Aws& aws, const std::vector<std::string>& names);

// Keeps one alarm for each template and live node, and no others. Only the head does it, so a node
// that dies needs no say in it, and one writer keeps to AWS's rate. Listing, deleting and putting
// fail apart, and so does each alarm: no failure holds up the rest.
class AlarmSync {
 public:
  // Makes at most one call of each kind. Returns when there is more to do.
  Deadline keep(const Aws& aws, const std::string& cluster, const std::vector<Json>& templates,
                const std::set<std::string>& instances);
  void remove_all(const Aws& aws);

 private:
  // Decides which alarms one operation is tried on next.
  class Retries {
   public:
    explicit Retries(std::string_view job) : outage_(job) {}

    // Up to `most` that have not failed; else the one that has waited longest, if its time has
    // come.
    std::vector<std::string> pick(const std::vector<std::string>& pending, std::size_t most);
    // After a pick that gave nothing.
    Deadline next_try() const { return next_try_; }
    bool note(const std::vector<std::string>& tried, const Status& outcome);

   private:
    struct Failure {
      Deadline retry_at;
      Millis pause{};
    };

    std::map<std::string, Failure> failures_;
    Backoff backoff_;
    Deadline paused_until_;
    Deadline next_try_;
    OutageLog outage_;
  };

  void refresh_listing(const Aws& aws);
  // These return whether they made a call.
  bool delete_some(const Aws& aws, const std::map<std::string, Json>& wanted);
  bool put_one(const Aws& aws, const std::map<std::string, Json>& wanted);

  std::map<std::string, std::string> descriptions_;  // of those that exist, by name
  std::string cluster_;
  Deadline next_listing_;
  Backoff listing_backoff_;
  OutageLog listing_outage_{"list the CloudWatch alarms"};
  Retries deletes_{"delete CloudWatch alarms"};
  Retries puts_{"put CloudWatch alarms"};
};

}  // namespace rayscope::cloudwatch
