#include <sys/prctl.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <ranges>

#include "agent/agent.h"
#include "agent/process/supervisor.h"
#include "base/child_process.h"
#include "base/log.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/commands/command_list.h"
#include "cli/output/terminal.h"

namespace rayscope {
namespace {

using Words = std::vector<std::string>;

// Still this binary after an upgrade has replaced the file.
constexpr const char* kThisBinary = "/proc/self/exe";
constexpr auto kStopTime = 5s;
// The server stops this much later than it is asked to, so that the agents can flush to it.
constexpr auto kServerLinger = 500ms;

constexpr std::string_view kRunHelp =
    "Run a command whose Ray nodes get the native agent, and whose head gets the server.\n"
    "Usage: rayscope run -- COMMAND [ARGUMENT...]\n\n"
    "  rayscope run -- ray start --head\n"
    "  rayscope run -- python train.py\n\n"
    "The rayscope package must be installed in the Python environment that has Ray.\n"
    "RAYSCOPE=1 in the environment does the same as this command.\n";

Error become(Words words) {
  execvp(words[0].c_str(), as_argv(words).data());
  return invalid("cannot run {}: {}", quote(words[0]), errno_text());
}

Result<int> run(const Arguments& arguments) {
  Words words = arguments.all("words");
  const std::string first = words.empty() ? "" : words[0];
  if (first == "--help" || first == "-h") {
    print_out(kRunHelp);
    return 0;
  }
  if (first == "--") {
    words.erase(words.begin());
  } else if (first.starts_with('-')) {
    return invalid("`run` has no option {}. See `rayscope run --help`.", quote(first));
  }
  if (words.empty()) return invalid("name a command, as in `rayscope run -- ray start --head`");

  setenv("RAYSCOPE", "1", 1);
  std::error_code error;
  const std::filesystem::path binary = std::filesystem::read_symlink(kThisBinary, error);
  if (!error && !env("RAYSCOPE_BINARY")) setenv("RAYSCOPE_BINARY", binary.c_str(), 1);
  return become(std::move(words));
}

// The command that the raylet would have run. Empty if the shim did not say.
Words rays_own_agent(const Words& words) {
  Words command = {"", "-u", ""};
  for (const std::string& word : words | std::views::drop(1)) {
    const std::string value = word.substr(word.find('=') + 1);
    if (word.starts_with("--python=")) {
      command[0] = value;
    } else if (word.starts_with("--agent-script=")) {
      command[2] = value;
    } else if (!word.starts_with("--ray-version=")) {
      command.push_back(word);
    }
  }
  return command[0].empty() || command[2].empty() ? Words() : command;
}

// `supervise [--owner=PID] agent|serve ARGUMENT...`. The owner is by default the parent.
Result<int> run_supervisor(const Arguments& arguments) {
  Words words = arguments.all("words");
  std::optional<std::int64_t> owner = getppid();
  if (constexpr std::string_view kOwner = "--owner=";
      !words.empty() && words[0].starts_with(kOwner)) {
    owner = parse_int(words[0].substr(kOwner.size()));
    words.erase(words.begin());
  }
  if (!owner || words.empty() || (words[0] != "agent" && words[0] != "serve")) {
    return invalid("usage: rayscope supervise [--owner=PID] agent|serve [ARGUMENT...]");
  }
  const bool is_agent = words[0] == "agent";
  // `ray stop` finds its processes by these two names.
  prctl(PR_SET_NAME, "ray::rayscope");
  Words fallback = is_agent ? rays_own_agent(words) : Words();
  words.insert(words.begin(), {is_agent ? "ray::DashboardAgent" : "rayscope", "supervised"});
  const Status outcome = supervise({.name = is_agent ? "agent" : "server",
                                    .program = kThisBinary,
                                    .words = std::move(words),
                                    .owner = static_cast<pid_t>(*owner),
                                    .stop_time = kServerLinger + kStopTime,
                                    .may_give_up = !fallback.empty()});
  if (outcome) return 0;
  if (fallback.empty()) return outcome.error();
  log_error("{}; see dashboard_agent.log. Ray's own agent will run.", outcome.error().message);
  return become(std::move(fallback));
}

Result<int> run_supervised(const Arguments& arguments) {
  Words words = arguments.all("words");
  if (words.empty()) return invalid("usage: rayscope supervised agent|serve [ARGUMENT...]");
  TRY(follow_supervisor(words[0] == "serve" ? kServerLinger : 0ms, kStopTime));
  prctl(PR_SET_NAME, ("rayscope-" + words[0]).c_str());
  words.insert(words.begin(), "rayscope");
  return run_cli(static_cast<int>(words.size()), as_argv(words).data());
}

}  // namespace

std::vector<Command> native_commands() {
  return {
      {.name = "run", .help = std::string(kRunHelp), .run = run, .takes_raw_words = true},
      // The rest are started by the Python package, and hidden from the help.
      {.name = "agent",
       .run = [](const Arguments& arguments) { return run_agent(arguments.all("words")); },
       .takes_raw_words = true},
      {.name = "supervise", .run = run_supervisor, .takes_raw_words = true},
      {.name = "supervised", .run = run_supervised, .takes_raw_words = true},
  };
}

}  // namespace rayscope
