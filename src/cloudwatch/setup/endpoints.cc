#include "cloudwatch/aws/services.h"
#include "cloudwatch/config/config_set.h"
#include "cloudwatch/setup/setup.h"

namespace rayscope::cloudwatch {

Status show_endpoints(const std::string& path, const Progress& progress) {
  TRY_ASSIGN(const ClusterFile cluster, load_cluster_file(path));
  for (const Service service :
       {Service::Logs, Service::Monitoring, Service::Ssm, Service::Iam, Service::Sts}) {
    TRY_ASSIGN(const Endpoint endpoint, endpoint_of(service, cluster.region));
    progress.item({std::string(spec_of(service).name),
                   fmt::format("{}://{}{}", endpoint.is_secure ? "https" : "http",
                               endpoint.authority, endpoint.target),
                   signing_region(service, cluster.region)});
  }
  return {};
}

}  // namespace rayscope::cloudwatch
