#pragma once

#include <functional>
#include <memory>

#include "base/json.h"
#include "net/address.h"
#include "net/http/http.h"
#include "state/state_service.h"

namespace rayscope {

// Calls /api/v1, either on a server or on a state service in this process.
class ApiClient {
 public:
  using Sink = std::function<Status(std::string_view)>;

  static ApiClient remote(Address server, std::string token, Millis timeout);
  static ApiClient local(std::shared_ptr<StateService> state, Millis timeout);

  // For a route that takes this much longer than others.
  ApiClient with_more_time(Millis more) const;

  Result<Json> get(std::string_view path, const Fields& query = {}) const;
  // Passes the body to `sink` as it arrives. With `endless`, the body has no time limit.
  Status stream(std::string_view path, Fields query, const Sink& sink, bool endless = false) const;

  // False if a source was down for the latest answer.
  bool was_complete() const { return was_complete_; }

 private:
  Status stream_remote(const HttpRequest& request, const Sink& sink, bool endless) const;

  std::shared_ptr<StateService> state_;
  Address server_;
  std::string token_;
  Millis timeout_{};
  mutable bool was_complete_ = true;
};

}  // namespace rayscope
