#pragma once

#include "api/route.h"

// The steps that every table of routes takes with a request.

namespace rayscope {

// Returns what stands for {id}, or nothing if the segments are not those of `path`.
std::optional<std::string> match_path(std::string_view path,
                                      const std::vector<std::string>& segments);

// Returns a 405 response unless the request only reads.
std::optional<HttpResponse> check_method(const HttpRequest& request, std::string_view path);

// Fails if the query has a parameter that is neither `timeout` nor one of these.
Status check_parameters(std::string_view path, const std::vector<Parameter>& parameters,
                        const Fields& query);

// From the parameter `timeout`.
Result<Deadline> deadline_in(const Fields& query);

// The 404 response for a path that is none of `paths`.
HttpResponse no_such_route(const HttpRequest& request, const RequestTarget& target,
                           const std::vector<std::string_view>& paths);

Result<std::int64_t> integer_parameter(const Fields& query, std::string_view name,
                                       std::int64_t fallback, std::int64_t least,
                                       std::int64_t most);

}  // namespace rayscope
