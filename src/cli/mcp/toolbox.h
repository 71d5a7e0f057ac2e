#pragma once

#include "cli/mcp/session.h"
#include "cli/mcp/tool.h"

namespace rayscope::mcp {

// All the tools. Safe to use from any thread.
class Toolbox {
 public:
  // `options` are those of the command, and `budget` is the most bytes of one answer.
  Toolbox(Arguments options, Millis timeout, std::size_t budget);

  // Everything but `start` and `send`.
  SessionParts session_parts();

 private:
  Result<std::string> call(const Tool& tool, const Json& arguments);

  const std::size_t budget_;
  std::vector<Tool> tools_;
  Connections connections_;
  Cursors cursors_;
};

}  // namespace rayscope::mcp
