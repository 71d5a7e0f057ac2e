#pragma once

#include <functional>
#include <string>
#include <vector>

#include "net/http/http.h"
#include "state/state_service.h"

namespace rayscope {

inline constexpr std::size_t kMaxFilters = 64;

// One request, as a route sees it.
struct Call {
  StateService& state;
  const Fields& query;
  std::string id;  // what stood for {id} in the path
  Deadline deadline;

  // Returns an empty text if the parameter is absent.
  std::string_view text(std::string_view name) const {
    return find_field(query, name).value_or("");
  }
  // A parameter with no value counts as true.
  Result<bool> flag(std::string_view name, bool fallback = false) const;
  Result<std::int64_t> integer(std::string_view name, std::int64_t fallback, std::int64_t least,
                               std::int64_t most) const;
  // The selection that the `filter` parameters make together.
  Result<Selection> filters(Resource resource) const;
};

struct Parameter {
  std::string_view name;
  std::string_view type;  // as in OpenAPI
  std::string_view help;
};

struct Route {
  std::string path;
  std::string help;
  std::function<Result<HttpResponse>(const Call&)> handle;
  std::vector<Parameter> parameters;
  // Set if other parameters are filters on this resource's columns.
  const ResourceSpec* filtered = nullptr;
  bool returns_rows = false;
  std::string_view content_type = "application/json";
};

// Takes seconds, or a duration with a unit. An empty text gives 30 seconds.
Result<Millis> parse_timeout(std::string_view text);

}  // namespace rayscope
