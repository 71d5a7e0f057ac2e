#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "base/worker_pool.h"
#include "cli/client/connection.h"
#include "cli/commands/command_list.h"
#include "cli/mcp/budget.h"
#include "cli/mcp/toolbox.h"
#include "cli/output/terminal.h"

namespace rayscope {
namespace {

constexpr std::size_t kCallsAtOnce = 4;
constexpr std::size_t kCallsWaiting = 32;
constexpr double kLargestBudget = 1e6;

Result<std::size_t> answer_budget(const std::string& typed) {
  const double bytes = parse_size_bytes(typed).value_or(0);
  if (bytes >= mcp::kSmallestBudget && bytes <= kLargestBudget)
    return static_cast<std::size_t>(bytes);
  return invalid("--max-answer takes a size from 4KB to 1MB, not {}.", quote(typed));
}

void read_stdin_into(mcp::Session& session) {
  std::array<char, 1U << 16U> buffer{};
  for (;;) {
    const ssize_t count = read(STDIN_FILENO, buffer.data(), buffer.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return;
    session.receive({buffer.data(), static_cast<std::size_t>(count)});
  }
}

Result<int> serve_mcp(const Arguments& arguments) {
  TRY_ASSIGN(const Millis timeout, parse_timeout(arguments.get("--timeout")));
  TRY_ASSIGN(const std::size_t budget, answer_budget(arguments.get("--max-answer", "20KB")));
  if (arguments.has("--history") && arguments.has("--address"))
    return invalid("give --history or --address, not both.");
  silence_log();
  // An assistant inherits this from a shell in which it was meant for the user's own eyes.
  unsetenv("RAYSCOPE_SHOW_ENV_VARS");
  mcp::Toolbox toolbox(arguments, timeout, budget);
  WorkerPool calls(kCallsAtOnce, kCallsWaiting);
  mcp::SessionParts parts = toolbox.session_parts();
  parts.start = [&](std::function<void()> call) { return calls.submit(std::move(call)); };
  parts.send = print_out;
  mcp::Session session(std::move(parts));
  read_stdin_into(session);
  // The client has left, so nobody waits for the calls that may be stuck on a frozen cluster.
  std::_Exit(0);
}

}  // namespace

std::vector<Command> mcp_commands() {
  std::vector<Option> options = with_connection_options(
      {{"--archive",
        "Whose runs the tools may read: s3://BUCKET/PREFIX or a folder. By default "
        "RAYSCOPE_ARCHIVE, or else the history folder."},
       {"--max-answer", "The largest answer of a tool, from 4KB to 1MB. 20KB by default."}});
  std::erase_if(options, [](const Option& option) { return option.names == "--show-env-vars"; });
  return {{"mcp", "Give an assistant read-only tools, by the Model Context Protocol on stdio.",
           std::move(options), serve_mcp}};
}

}  // namespace rayscope
