// Shell completion. The scripts are thin: they ask `rayscope complete` for the words.

#include <algorithm>

#include "base/text.h"
#include "cli/commands/command_list.h"
#include "cli/output/formats.h"
#include "cli/output/terminal.h"
#include "model/resource.h"

namespace rayscope {
namespace {

using Words = std::vector<std::string>;

// Bash also splits words at =. So the script splits the line itself, and removes the part up to =
// from each suggestion.
constexpr std::string_view kBash = R"(_rayscope() {
  local line=${COMP_LINE:0:COMP_POINT} words
  read -ra words <<<"$line"
  [[ $line == *' ' ]] && words+=('')
  mapfile -t COMPREPLY < <(rayscope complete "${words[@]:1}")
  [[ ${words[-1]} == *=* ]] && COMPREPLY=("${COMPREPLY[@]##*=}")
  [[ ${COMPREPLY[0]} == *= ]] && compopt -o nospace 2>/dev/null
  return 0
}
complete -o default -F _rayscope rayscope
)";
constexpr std::string_view kZsh = R"zsh(_rayscope() {
  local -a found=(${(f)"$(rayscope complete "${(@)words[2,CURRENT]}")"})
  compadd -S '' -- ${(M)found:#*=}
  compadd -- ${found:#*=}
}
compdef _rayscope rayscope
)zsh";
constexpr std::string_view kFish =
    "complete -c rayscope -f -a '(rayscope complete (commandline -opc)[2..] (commandline -ct | "
    "string collect -a))'\n";

Words column_words(const ResourceSpec& spec, std::string_view option, std::string_view typed) {
  Words words;
  const std::size_t done = typed.find_last_of("=,") + 1;  // 0 if there is none
  const auto offer = [&](std::string_view word, std::string_view end = "") {
    words.push_back(fmt::format("{}{}{}", typed.substr(0, done), word, end));
  };
  if (option == "--state" || (option == "--filter" && done > 0)) {
    const auto column =
        spec.resolve(option == "--state" ? "state" : typed.substr(0, typed.find_first_of("!=")));
    if (!column) return {};
    for (const std::string_view value : (*column)->values) offer(value);
    if ((*column)->type == ColumnType::Bool)
      std::ranges::for_each(std::array{"true", "false"}, offer);
  } else if (option == "--filter" || option == "--sort" || option == "--columns" ||
             option == "--by") {
    for (const Column& column : spec.columns) offer(column.name, option == "--filter" ? "=" : "");
    if (option == "--by" && spec.resource == Resource::Tasks) offer("lineage");
  }
  return words;
}

Words words_for(const Command& command, const Words& typed) {
  Words words;
  const std::string& before = typed[typed.size() - 2];
  for (const Option& option : command.options) {
    const auto names = split(option.names, ',');
    if (option.kind != Option::Kind::Flag && before.starts_with('-') &&
        std::ranges::count(names, before) > 0) {
      if (names[0] == "--format") return {kFormatNames.begin(), kFormatNames.end()};
      for (const std::string& word : typed) {
        if (const auto spec = resolve_resource(word))
          return column_words(**spec, names[0], typed.back());
      }
      return {};
    }
    if (typed.back().starts_with('-') && names[0].starts_with('-') && !option.help.empty())
      words.emplace_back(names[0]);
    if (typed.size() == 2 && &option == command.options.data()) {
      words.insert(words.end(), option.suggestions.begin(), option.suggestions.end());
    }
  }
  return words;
}

// The last word is the one being typed.
Result<int> complete(const Arguments& arguments) {
  Words typed = arguments.all("words");
  if (typed.empty()) typed.emplace_back();
  Words words;
  for (const Command& command : all_commands()) {
    if (typed.size() == 1 && !command.help.empty()) words.push_back(command.name);
    if (typed.size() > 1 && command.name == typed[0]) words = words_for(command, typed);
  }
  std::erase_if(words, [&](const std::string& word) {
    return !to_lower(word).starts_with(to_lower(typed.back()));
  });
  for (const std::string& word : words) print_out(word + "\n");
  return 0;
}

Result<int> print_script(const Arguments& arguments) {
  const std::string shell = arguments.get("shell");
  if (shell != "bash" && shell != "zsh" && shell != "fish")
    return invalid("{} is not bash, zsh or fish.", quote(shell));
  print_out(shell == "bash" ? kBash : (shell == "zsh" ? kZsh : kFish));
  return 0;
}

}  // namespace

std::vector<Command> completion_commands() {
  return {{"completion",
           "Print the script for shell completion.\nUse: source <(rayscope completion bash)",
           {{"shell", "bash, zsh or fish.", Option::Kind::Single, true, {"bash", "zsh", "fish"}}},
           print_script},
          {.name = "complete", .run = complete, .takes_raw_words = true}};
}

}  // namespace rayscope
