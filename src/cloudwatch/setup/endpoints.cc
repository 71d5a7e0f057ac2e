#include "aws/services.h"
#include "cloudwatch/config/config_set.h"
#include "cloudwatch/setup/setup.h"

namespace rayscope::cloudwatch {

Status show_endpoints(const std::string& path, const Progress& progress) {
  TRY_ASSIGN(const ClusterFile cluster, load_cluster_file(path));
  for (const aws::Service service : {aws::Service::Logs, aws::Service::Monitoring,
                                     aws::Service::Ssm, aws::Service::Iam, aws::Service::Sts}) {
    TRY_ASSIGN(const aws::Endpoint endpoint, aws::endpoint_of(service, cluster.region));
    progress.item({std::string(aws::spec_of(service).name),
                   fmt::format("{}://{}{}", endpoint.is_secure ? "https" : "http",
                               endpoint.authority, endpoint.target),
                   aws::signing_region(service, cluster.region)});
  }
  return {};
}

}  // namespace rayscope::cloudwatch
