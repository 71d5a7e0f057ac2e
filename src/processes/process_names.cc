#include "processes/process_names.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "model/secrets.h"

namespace rayscope {
namespace {

constexpr std::string_view kRayTitle = "ray::";
constexpr std::size_t kLongestName = 200;
constexpr std::size_t kLongestCommand = 4000;

// The end of the program or of its script, and the daemon's name.
constexpr std::array<std::pair<std::string_view, std::string_view>, 12> kDaemons = {{
    {"/raylet", "raylet"},
    {"/gcs_server", "gcs_server"},
    {"/log_monitor.py", "log_monitor"},
    {"ray/autoscaler/_private/monitor.py", "autoscaler"},
    {"ray/autoscaler/v2/monitor.py", "autoscaler"},
    {"ray/dashboard/dashboard.py", "dashboard"},
    {"ray/dashboard/agent.py", "dashboard_agent"},
    {"ray::DashboardAgent", "dashboard_agent"},
    {"ray/_private/runtime_env/agent/main.py", "runtime_env_agent"},
    {"ray::RuntimeEnvAgent", "runtime_env_agent"},
    {"ray.util.client.server", "ray_client_server"},
    {"ray/_private/ray_process_reaper.py", "reaper"},
}};

std::string_view base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

bool is_secret_setting(std::string_view name) {
  return names_a_secret(replace_all(name, ".", "_"));
}

// The script or module that an interpreter runs, or else the program itself.
std::string_view program_of(CommandLine command) {
  if (command.empty()) return "";
  if (!base_name(command[0]).starts_with("python")) return command[0];
  const auto script = std::ranges::find_if(command.subspan(1), [](const std::string& word) {
    return word == "-c" || !word.starts_with('-');
  });
  return script != command.end() ? *script : command[0];
}

}  // namespace

std::string name_of_command(CommandLine command) {
  if (command.empty()) return "";
  const std::string_view first = command[0];
  if (first.starts_with(kRayTitle)) return valid_utf8(first.substr(kRayTitle.size(), kLongestName));
  // A process that has set its own title may have its arguments in it.
  const std::string_view program = program_of(command);
  const std::string_view name = base_name(program.substr(0, program.find(' ')));
  return (program.data() != first.data() ? "python " : "") +
         valid_utf8(name.substr(0, kLongestName));
}

std::string_view daemon_name(CommandLine command) {
  const std::string_view program = program_of(command);
  if (command.size() > 2 && command[1].starts_with("supervise")) {
    if (command[1] == "supervise" && base_name(program) == "rayscope") return "rayscope supervisor";
    if (command[1] == "supervised")
      return command[2] == "serve" ? "rayscope server" : "rayscope agent";
  }
  for (const auto& [ending, name] : kDaemons) {
    if (program.ends_with(ending)) return name;
  }
  return "";
}

std::string command_for_display(CommandLine command) {
  static const RE2 kFlag(R"((?s)--?([A-Za-z][\w.-]*)(=.*)?)");
  std::vector<std::string> words(command.begin(), command.end());
  for (std::size_t i = 0; i < words.size(); ++i) {
    std::string name;
    std::string value;
    if (!RE2::FullMatch(words[i], kFlag, &name, &value) || !is_secret_setting(name)) continue;
    if (!value.empty()) words[i].replace(words[i].find('=') + 1, std::string::npos, kMask);
    if (value.empty() && i + 1 < words.size()) words[i + 1] = kMask;
  }
  // A shell's -c holds a whole command in one word, so the joined text is searched too.
  static const RE2 kSetting(R"re((?:--?([A-Za-z][\w.-]*)[ =]|([A-Za-z_][\w.-]*)=))re"
                            R"re(("[^"]*"?|'[^']*'?|[^\s"'-]\S*))re");
  std::string text = valid_utf8(join(words, " "));
  std::string shown;
  re2::StringPiece rest(text);
  std::array<re2::StringPiece, 4> parts;
  while (shown.size() < kLongestCommand &&
         kSetting.Match(rest, 0, rest.size(), RE2::UNANCHORED, parts.data(), parts.size())) {
    const auto& [whole, flag, variable, value] = parts;
    const bool is_secret = is_secret_setting(flag.ToString() + variable.ToString());
    shown.append(rest.data(), value.data()).append(is_secret ? kMask : "");
    rest.remove_prefix((is_secret ? value.end() : value.begin()) - rest.begin());
  }
  shown = mask_secrets(shown.append(rest.data(), rest.size()));
  // A cut at a space leaves no part of a secret that only the server knows.
  if (shown.size() > kLongestCommand)
    shown = shown.substr(0, shown.rfind(' ', kLongestCommand) + 1) + "…";
  return shown;
}

}  // namespace rayscope
