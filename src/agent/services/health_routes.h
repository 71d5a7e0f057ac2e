#pragma once

#include <optional>
#include <string_view>

#include "agent/agent_options.h"
#include "net/http/http.h"
#include "ray/gcs/gcs_client.h"

namespace rayscope {

// Answers /api/healthz and /api/local_raylet_healthz, which need no token. Returns nullopt for any
// other path. KubeRay's probes look for the word "success".
std::optional<HttpResponse> answer_health_probe(std::string_view path, const AgentOptions& options,
                                                const GcsClient& gcs);

}  // namespace rayscope
