#pragma once

#include "api/route.h"

namespace rayscope {

// The server and the CLI's Direct mode both answer from this table.
const std::vector<Route>& all_routes();

HttpResponse answer_api(StateService& state, const HttpRequest& request);

// Ray Serve scales a deployment at a path below those of our own applications.
bool is_route_of_ray_serve(const RequestTarget& target);

// Formats the error in the way that clients of `target` expect: Ray's for Ray's routes, and ours
// for /api/v1.
HttpResponse error_response(std::string_view target, const Error& error);

// The error that a /api/v1 response other than 200 stands for.
Error error_in(const HttpResponse& response);

}  // namespace rayscope
