#include "cloudwatch/node_facts.h"

#include <unistd.h>

#include <array>
#include <climits>

#include "aws/metadata.h"
#include "base/system.h"
#include "base/text.h"

namespace rayscope::cloudwatch {

Fields node_facts(const std::string& ip) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  ::gethostname(host.data(), host.size() - 1);
  const auto metadata = aws::InstanceMetadata::open();
  const auto fact = [&](std::string_view path) {
    const auto value = metadata ? metadata->get(path) : metadata.error();
    return value ? *value : "";
  };
  // Pods on one instance share its id, so the id cannot tell them apart.
  std::string id = env("KUBERNETES_SERVICE_HOST") ? "" : fact("instance-id");
  if (id.empty()) id = env("RAY_CLOUD_INSTANCE_ID").value_or(host.data());
  id = replace_all(replace_all(id, ":", "_"), "*", "_");  // not allowed in a stream name
  return {{"{instance_id}", id},
          {"{hostname}", host.data()},
          {"{local_hostname}", host.data()},
          {"{ip_address}", ip},
          {"${aws:InstanceId}", id},
          {"${aws:InstanceType}", fact("instance-type")},
          {"${aws:ImageId}", fact("ami-id")},
          {"${aws:AutoScalingGroupName}", fact("tags/instance/aws:autoscaling:groupName")}};
}

}  // namespace rayscope::cloudwatch
