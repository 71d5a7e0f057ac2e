#include "ray/gcs/job_calls.h"

#include <algorithm>

#include "base/json.h"
#include "base/system.h"
#include "base/text.h"
#include "ray/gcs.pb.h"
#include "ray/packages.pb.h"

namespace rayscope {

namespace rpc = ray::rpc;

Result<std::set<std::string>> submission_ids(const GcsClient& gcs, std::string_view start,
                                             Deadline deadline) {
  rpc::InternalKVKeysRequest request;
  request.set_namespace_("job");
  request.set_prefix(std::string(kSubmissionPrefix).append(start));
  TRY_ASSIGN(const auto keys,
             gcs.call<rpc::InternalKVKeysReply>("/ray.rpc.InternalKVGcsService/InternalKVKeys",
                                                request, deadline));
  std::set<std::string> ids;
  for (const std::string& key : keys.results()) ids.insert(key.substr(kSubmissionPrefix.size()));
  return ids;
}

Result<bool> has_unfinished_jobs(const GcsClient& gcs, Deadline deadline) {
  TRY_ASSIGN(const auto jobs, gcs.kv_scan("job", kSubmissionPrefix, deadline));
  return std::ranges::any_of(jobs, [](const auto& job) {
    const auto record = parse_json(job.second);
    return record &&
           (member(*record, "status") == "PENDING" || member(*record, "status") == "RUNNING");
  });
}

Result<bool> pin_package(const GcsClient& gcs, const std::string& uri, Deadline deadline) {
  rpc::PinRuntimeEnvURIRequest pin;
  pin.set_uri(uri);
  pin.set_expiration_s(static_cast<std::int32_t>(
      parse_int(env("RAY_RUNTIME_ENV_TEMPORARY_REFERENCE_EXPIRATION_S").value_or(""))
          .value_or(600)));
  if (pin.expiration_s() > 0)
    TRY(gcs.call<rpc::PinRuntimeEnvURIReply>("/ray.rpc.RuntimeEnvGcsService/PinRuntimeEnvURI", pin,
                                             deadline));
  rpc::InternalKVExistsRequest request;
  request.set_key(uri);
  TRY_ASSIGN(const auto reply,
             gcs.call<rpc::InternalKVExistsReply>("/ray.rpc.InternalKVGcsService/InternalKVExists",
                                                  request, deadline));
  return reply.exists();
}

}  // namespace rayscope
