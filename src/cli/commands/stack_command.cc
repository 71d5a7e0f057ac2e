// The commands stack and profile.

#include <ranges>

#include "api/route.h"
#include "base/text.h"
#include "cli/client/connection.h"
#include "cli/commands/command_list.h"
#include "cli/output/formats.h"
#include "cli/output/saved_answer.h"
#include "cli/output/terminal.h"

namespace rayscope {
namespace {

constexpr std::size_t kProcessesListed = 8;

const std::vector<Option> kChoiceOptions = {
    {"--job", "The driver and the workers of this job."},
    {"--all", "Every worker and driver.", Option::Kind::Flag},
    {"--class", "The actors of this class, or the running tasks of this name."},
    {"--actor", "This actor, with its children."},
    {"--worker", "This worker, with its children."},
    {"--driver", "The driver of this job."},
    {"--pid", "The process with this pid."},
    {"--node", "Only on this node."}};

std::vector<Option> with_choice_options(std::vector<Option> own) {
  own.insert(own.begin(), kChoiceOptions.begin(), kChoiceOptions.end());
  return with_connection_options(std::move(own));
}

// Returns nothing if no option chooses processes.
Result<std::optional<Fields>> choice_in(const Arguments& arguments) {
  std::optional<Fields> query;
  for (const Option& option : kChoiceOptions) {
    if (!arguments.has(option.names)) continue;
    if (!query) query.emplace();
    if (option.names == "--all") continue;
    if (trim(arguments.get(option.names)).empty()) return invalid("{} is empty.", option.names);
    query->emplace_back(option.names.substr(2), arguments.get(option.names));
  }
  return query;
}

std::string stacks_report(const Json& answer) {
  std::string report = printable(text_of(member(answer, "summary"))) + "\n";
  for (const Json& group : elements(member(answer, "groups"))) {
    const auto& processes = elements(member(group, "processes"));
    std::vector<std::string> names;
    for (const Json& process : processes | std::views::take(kProcessesListed)) {
      const std::string_view name = text_of(member(process, "actor_name"));
      names.push_back(fmt::format("{}{} (pid {} on {})", text_of(member(process, "label")),
                                  name.empty() ? "" : " " + quote(name),
                                  to_json(member(process, "pid")),
                                  text_of(member(process, "node_id")).substr(0, 8)));
    }
    if (processes.size() > kProcessesListed)
      names.push_back(fmt::format("and {} more", processes.size() - kProcessesListed));
    report += fmt::format("\n{} {}\n  {}\n", processes.size(),
                          printable(text_of(member(group, "doing"))), printable(join(names, ", ")));
    for (const Json& thread : elements(member(group, "threads"))) {
      report += fmt::format("  Thread {}\n", printable(quote(text_of(member(thread, "name")))));
      for (const Json& line : elements(member(thread, "report")))
        report += fmt::format("    {}\n", printable(text_of(line)));
    }
  }
  return report;
}

// A word that names no actor or task may be a class, a pid, a job, a worker, or a library's name.
Result<Json> stacks_of_word(const ApiClient& client, const std::string& word, Error not_found) {
  for (const char* kind : {"class", "job", "pid", "worker"}) {
    Result<Json> answer = client.get("/api/v1/stacks", {{kind, word}});
    if (answer || (answer.error().kind != ErrorKind::NotFound &&
                   answer.error().kind != ErrorKind::InvalidArgument))
      return answer;
  }
  Result<Json> answer = client.get("/api/v1/stacks", {{"name", word}});
  if (!answer && answer.error().kind == ErrorKind::NotFound) return not_found;
  return answer;
}

Result<int> stack(const Arguments& arguments) {
  TRY_ASSIGN(std::optional<Fields> choice, choice_in(arguments));
  const std::vector<std::string> words = arguments.all("id");
  if (words.empty() != choice.has_value() || words.size() > 2)
    return invalid("give either an actor or a task, or options such as --job ID or --all.");
  if (words.size() == 2) choice = {{"kind", words[0]}, {"name", words[1]}};
  if (choice && arguments.has("--native"))
    return invalid("--native pauses the process, so it takes only one actor or task.");
  TRY_ASSIGN(
      const Format format,
      parse_format(
          equals_ignoring_case(arguments.get("--format"), "text") ? "" : arguments.get("--format"),
          Format::Table));
  if (format == Format::Csv || format == Format::Jsonl)
    return invalid("the format of a stack is text, json or yaml.");
  TRY_ASSIGN(const ApiClient client, connect(arguments));
  Result<Json> answer =
      choice ? client.get("/api/v1/stacks", *choice)
             : client.get("/api/v1/stack/-", {{"name_or_id", arguments.get("id")},
                                              {"native", arguments.get("--native", "false")}});
  if (!choice && !answer && answer.error().kind == ErrorKind::NotFound &&
      !arguments.has("--native"))
    answer = stacks_of_word(client, arguments.get("id"), answer.error());
  if (!answer) return answer.error();
  const bool is_folded = member(*answer, "groups").is_array();
  print_out(format != Format::Table
                ? document_in(format, *answer)
                : (is_folded ? stacks_report(*answer)
                             : printable(text_of(member(*answer, "stack")), true)));
  print_notes(*answer);
  return 0;
}

Result<int> profile(const Arguments& arguments) {
  TRY_ASSIGN(std::optional<Fields> query, choice_in(arguments));
  if (!query) return invalid("say what to profile, as with --job ID or --all.");
  const Result<Millis> duration = parse_timeout(arguments.get("--duration", "10"));
  if (!duration)
    return invalid("--duration takes seconds, or a duration such as 2m, not {}.",
                   quote(arguments.get("--duration")));
  const std::string format = to_lower(arguments.get(
      "--format", to_lower(arguments.get("--output")).ends_with(".json") ? "speedscope" : "svg"));
  const bool is_svg = format == "svg";
  const std::string path = arguments.get(
      "--output", !stdout_is_terminal() ? "-" : (is_svg ? "profile.svg" : "profile.json"));
  query->insert(query->end(), {{"duration", arguments.get("--duration")},
                               {"format", format == "json" ? "speedscope" : format},
                               {"idle", arguments.get("--idle", "false")}});
  TRY_ASSIGN(const ApiClient client, connect(arguments));
  TRY(save_answer(client.with_more_time(*duration + 20s), "/api/v1/profile", *query, path));
  if (path != "-")
    print_note("note",
               fmt::format("wrote {}. Open it in {}.", path, is_svg ? "a browser" : "speedscope"));
  return 0;
}

}  // namespace

std::vector<Command> stack_commands() {
  return {
      {"stack",
       "Show the Python stack of an actor or a running task, or those of many processes with equal "
       "ones folded.",
       with_choice_options({{"id",
                             "An actor or task, by id, prefix or name; or else a class, job, pid "
                             "or worker; or a library's name, as in `deployment Model`.",
                             Option::Kind::Repeated},
                            {"--native", "Add the frames of native code.", Option::Kind::Flag},
                            {"--format", "text, json or yaml."}}),
       stack},
      {"profile", "Make one flame graph of many processes.",
       with_choice_options(
           {{"--duration", "Seconds, or a duration such as 2m. 10 by default."},
            {"--output,-o", "The file to write. By default stdout, or profile.svg at a terminal."},
            {"--format",
             "svg or speedscope. By default svg, unless the file's name ends in .json."},
            {"--idle", "Include the threads that wait.", Option::Kind::Flag}}),
       profile}};
}

}  // namespace rayscope
