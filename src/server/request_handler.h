#pragma once

#include <functional>
#include <memory>

#include "net/http/admission.h"
#include "net/http/origin.h"
#include "state/state_service.h"

namespace rayscope {

// What one request is answered from.
struct RequestContext {
  std::string token;  // empty if auth is off
  std::function<std::optional<HttpResponse>(std::string_view method, std::string_view path)>
      ui_file;
  std::function<HttpResponse(const HttpRequest&)> answer;
  std::function<std::string()> gauges;  // for /metrics, beside the process's own counters
};

// Gives a cluster's state, which it may have to fetch.
using StateGetter = std::function<Result<std::shared_ptr<StateService>>(Deadline)>;

// For a server of one cluster, live or recorded.
RequestContext context_of_cluster(const StateGetter& state, std::string token);
HttpResponse answer_from_state(const StateGetter& get_state, const HttpRequest& request);

// What differs between the server's ports.
struct PortPolicy {
  HostPolicy hosts = HostPolicy::Loopback;
  bool is_public = false;
  // Gets the request before the API does.
  std::function<std::optional<HttpResponse>()> pre_handler;
};

// Checks a request's token or origin, limits how many run at once, and passes it to the API.
class RequestHandler {
 public:
  RequestHandler(std::function<RequestContext()> context, std::vector<std::string> allowed_hosts)
      : context_(std::move(context)), allowed_hosts_(std::move(allowed_hosts)) {}

  HttpResponse answer(const HttpRequest& request, const PortPolicy& policy);

 private:
  HttpResponse own_metrics(const RequestContext& context);

  const std::function<RequestContext()> context_;
  const std::vector<std::string> allowed_hosts_;
  AdmissionGate gate_{100, 100, 1s};
  // Streams are counted separately, so that followed logs cannot shut out other requests.
  AdmissionGate streams_{200, 0, 0s};
  // Each holds a page of tasks for as long as its client does not read.
  AdmissionGate timelines_{16, 0, 0s};
};

}  // namespace rayscope
