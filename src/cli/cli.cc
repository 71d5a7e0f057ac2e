#include "cli/cli.h"

#include <CLI/CLI.hpp>

#include "base/text.h"
#include "base/version.h"
#include "cli/commands/command_list.h"
#include "cli/commands/help_texts.h"
#include "cli/output/formats.h"
#include "cli/output/terminal.h"
#include "ray/rpc/rpc_channel.h"

namespace rayscope {
namespace {

int exit_code(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::InvalidArgument:
    case ErrorKind::NotFound:
      return 2;
    case ErrorKind::Unauthenticated:
    case ErrorKind::Unavailable:
    case ErrorKind::Timeout:
    case ErrorKind::Overloaded:
      return 3;
    default:
      return 1;
  }
}

void declare(CLI::App& app, const Option& option, Arguments& arguments) {
  const std::string name(split(option.names, ',').front());
  if (option.kind == Option::Kind::Flag) {
    CLI::Option* flag = app.add_flag_callback(
        option.names, [&arguments, name] { arguments.add(name, "true"); }, option.help);
    if (option.help.empty()) flag->group("");
    return;
  }
  const auto keep = [&arguments, name](const CLI::results_t& values) {
    for (const std::string& value : values) arguments.add(name, value);
    return true;
  };
  CLI::Option* declared =
      app.add_option(option.names, keep, option.help)->required(option.required);
  if (option.help.empty()) declared->group("");
  if (option.kind == Option::Kind::Optional) {
    declared->type_name("[VALUE]")->expected(0, 1);
  } else if (name.starts_with('-')) {
    declared->type_name("VALUE")->take_all();
  } else if (option.kind == Option::Kind::Repeated) {
    declared->expected(1, -1)->allow_extra_args();
  }
}

Error unexpected_word(const Command& command, const std::string& word) {
  std::vector<std::string_view> flags;
  for (const Option& option : command.options) {
    if (option.names.starts_with('-') && !option.help.empty())
      flags.push_back(split(option.names, ',').front());
  }
  if (word.starts_with('-')) {
    const std::string_view flag = split(word, '=').front();
    return invalid("`{}` has no option {}. {}", command.name, quote(flag), suggest(flag, flags));
  }
  return invalid("unexpected argument {}. See `rayscope {} --help`.", quote(word), command.name);
}

Result<int> run_command(const Command& command, std::vector<std::string> words) {
  Arguments arguments;
  if (command.takes_raw_words) {
    for (std::string& word : words) arguments.add("words", std::move(word));
    return command.run(arguments);
  }
  CLI::App app(command.help, "rayscope " + command.name);
  app.allow_extras();
  for (const Option& option : command.options) declare(app, option, arguments);
  std::ranges::reverse(words);  // CLI11 takes them from the back
  try {
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    print_out(app.help() + help_footer(command.name));
    return 0;
  } catch (const CLI::ParseError& error) {
    return invalid("{}. See `rayscope {} --help`.", error.what(), command.name);
  }
  for (const std::string& word : app.remaining()) {
    if (word != "--") return unexpected_word(command, word);
  }
  if (arguments.has("--no-header")) leave_out_headers();
  return command.run(arguments);
}

std::string overview(const std::vector<Command>& commands) {
  std::string text =
      "Complete, fast answers about a Ray cluster.\n\nUsage: rayscope COMMAND [OPTIONS]\n\n";
  for (const Command& command : commands) {
    if (command.help.empty()) continue;
    text += fmt::format("  {:<14}{}\n", command.name, split(command.help, '\n').front());
  }
  return text + "\n`rayscope COMMAND --help` lists a command's options.\n";
}

Result<int> dispatch(std::vector<std::string> words) {
  const std::vector<Command> commands = all_commands();
  if (words.empty() || words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    print_out(overview(commands));
    return 0;
  }
  if (words[0] == "--version" || words[0] == "version") {
    print_out(fmt::format("rayscope {}\n", rayscope_version()));
    return 0;
  }
  const std::string name = words[0];
  words.erase(words.begin());
  std::vector<std::string_view> names;
  for (const Command& command : commands) {
    if (command.name == name || std::ranges::count(command.aliases, name) > 0) {
      return run_command(command, std::move(words));
    }
    if (!command.help.empty()) names.push_back(command.name);
  }
  const std::string_view ours = counterpart_of(name);
  return invalid("{} is not a command. {}", quote(name),
                 ours.empty() ? suggest(name, names) : std::string(ours));
}

}  // namespace

int run_cli(int argc, char** argv) {
  prepare_grpc();
  const Result<int> outcome = dispatch({argv + std::min(argc, 1), argv + argc});
  if (outcome) return *outcome;
  print_note("error", outcome.error().message);
  return exit_code(outcome.error().kind);
}

}  // namespace rayscope
