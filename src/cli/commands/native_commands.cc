#include <sys/prctl.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <ranges>
#include <thread>

#include "agent/agent.h"
#include "agent/process/supervisor.h"
#include "base/child_process.h"
#include "base/json.h"
#include "base/log.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/client/api_client.h"
#include "cli/client/discovery.h"
#include "cli/commands/command_list.h"
#include "cli/output/terminal.h"
#include "model/ray_dialect.h"
#include "ray/wire_format.h"

namespace rayscope {
namespace {

using Words = std::vector<std::string>;

// This path names the running binary even after an upgrade has replaced its file.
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

// Replaces this process with the command, and returns only if that fails.
Error exec_command(Words words) {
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
  return exec_command(std::move(words));
}

// The command of Ray's own agent, which the raylet would have run without the launch hook.
// Empty unless the hook passed --python and --agent-script.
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

// `supervise [--owner=PID] agent|serve ARGUMENT...`. The supervisor ends when the owner does,
// which is by default its parent process.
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
  return exec_command(std::move(fallback));
}

Result<int> run_supervised(const Arguments& arguments) {
  Words words = arguments.all("words");
  if (words.empty()) return invalid("usage: rayscope supervised agent|serve [ARGUMENT...]");
  TRY(follow_supervisor(words[0] == "serve" ? kServerLinger : 0ms, kStopTime));
  prctl(PR_SET_NAME, ("rayscope-" + words[0]).c_str());
  words.insert(words.begin(), "rayscope");
  return run_cli(static_cast<int>(words.size()), as_argv(words).data());
}

// `ray-support VERSION` tells the launch hook whether it may change that version of Ray.
Result<int> print_ray_support(const Arguments& arguments) {
  const Words words = arguments.all("words");
  if (words.size() != 1) return invalid("usage: rayscope ray-support VERSION");
  const RaySupport support = RayDialect::of(words[0]).support;
  const Json answer = {{"is_too_old", support == RaySupport::TooOld},
                       {"is_known", support == RaySupport::Known},
                       {"oldest", std::string(kOldestSupportedRay)},
                       {"newest", std::string(kNewestKnownRay)}};
  print_out(to_json(answer) + "\n");
  return 0;
}

// `record-job-end GCS JOB` returns once the cluster's server has stored the end of that job. Asking
// for one job makes the server read the GCS at once.
Result<int> record_job_end(const Arguments& arguments) {
  constexpr Millis kPatience = 3s;
  const Words words = arguments.all("words");
  if (words.size() != 2) return invalid("usage: rayscope record-job-end GCS JOB");
  for (const Deadline deadline = after(kPatience); Clock::now() < deadline;
       std::this_thread::sleep_for(10ms)) {
    TRY_ASSIGN(const FoundCluster found, find_cluster(words[0], true, time_left(deadline)));
    if (!found.server && found.why_no_server.empty()) return 0;  // none has registered
    if (!found.server) continue;
    TRY_ASSIGN(const Json answer,
               ApiClient::remote(found.server->address, found.server->token, time_left(deadline))
                   .get("/api/v1/jobs/" + words[1]));
    if (std::ranges::none_of(elements(member(answer, "rows")),
                             [](const Json& job) { return member(job, "status") == "RUNNING"; }))
      return 0;
  }
  return fail(ErrorKind::Timeout, "the server has not seen job {} end", words[1]);
}

Result<int> print_wire_format(const Arguments& /*arguments*/) {
  TRY(print_bytes(wire_format_descriptors()));
  return 0;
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
      {.name = "ray-support", .run = print_ray_support, .takes_raw_words = true},
      {.name = "record-job-end", .run = record_job_end, .takes_raw_words = true},
      {.name = "wire-format", .run = print_wire_format},
  };
}

}  // namespace rayscope
