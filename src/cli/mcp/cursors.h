#pragma once

#include <deque>

#include "cli/client/api_client.h"

namespace rayscope::mcp {

// The request for a further page of a list or a log.
struct NextPage {
  std::string run;
  std::string path;
  Fields query;
  // Set for a list, because only the connection that gave a page knows the order of the next.
  std::optional<ApiClient> client;
};

// Gives such requests short names, which a model can copy. It also keeps a model from choosing
// where in a line a log is cut, which could part a secret from what marks it as one. Safe to use
// from any thread.
class Cursors {
 public:
  static constexpr std::size_t kLength = 8;

  std::string keep(NextPage page);
  Result<NextPage> recall(std::string_view cursor) const;

 private:
  mutable Mutex mutex_;
  std::deque<std::pair<std::string, NextPage>> pages_ ABSL_GUARDED_BY(mutex_);  // oldest first
};

}  // namespace rayscope::mcp
