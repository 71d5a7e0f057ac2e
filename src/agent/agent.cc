#include "agent/agent.h"

#include "agent/agent_options.h"

namespace rayscope {

Result<int> run_agent(const std::vector<std::string>& words) {
  TRY(parse_agent_options(words));
  return fail(ErrorKind::Unsupported, "This build has no node agent.");
}

}  // namespace rayscope
