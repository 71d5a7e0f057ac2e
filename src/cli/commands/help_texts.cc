#include "cli/commands/help_texts.h"

#include <map>

#include "base/text.h"
#include "state/query/sql_process.h"

namespace rayscope {
namespace {

constexpr std::size_t kHelpWidth = 100;

// Without "rayscope COMMAND" in front. The help of `run` and `completion` has its own.
const std::map<std::string_view, std::vector<std::string_view>>& examples() {
  static const std::map<std::string_view, std::vector<std::string_view>> kExamples = {
      {"doctor", {"", "--job 02000000 --format markdown", "--history latest"}},
      {"explain", {"trainer-0", "task 66703da2"}},
      {"report", {"", "02000000 --format markdown", "--history latest"}},
      {"diff",
       {"02000000 03000000", "monday.rayscope tuesday.rayscope", "monday.rayscope 03000000",
        "s3://bucket/ray/latest"}},
      {"list",
       {"tasks --state FAILED --job 02000000", "tasks -f 'start_time>03:12' --sort duration:desc",
        "actors --columns actor_id --format csv --no-header"}},
      {"get", {"actor trainer-0", "task 66703da2 --format json"}},
      {"summary",
       {"tasks --job 02000000", "tasks --state FAILED --by exception_type", "actors --by node"}},
      {"logs", {"trainer-0 --since 10m", "task 66703da2 --err", "grep -i error"}},
      {"stack", {"trainer-0", "--job 02000000"}},
      {"profile", {"--job 02000000 --duration 2 -o profile.svg"}},
      {"top", {"--once", "--once --by class --sort memory"}},
      {"metrics", {"", "rows_loaded --last 15m --by shard"}},
      {"resources", {"--detail", "--per-node"}},
      {"health-check", {"--component gcs"}},
      {"history",
       {"", "--archive s3://bucket/ray --outcome FAILED --since 12h", "jobs --job train.py",
        "exceptions --exception KeyError", "export latest for-a-colleague.rayscope",
        "prune --older-than 30d --dry-run"}},
      {"sql",
       {R"("SELECT name, count(*), avg(duration_ms) FROM tasks GROUP BY 1")",
        R"("SELECT * FROM actors WHERE state = 'DEAD'" --history latest)"}},
      {"timeline", {"--job 02000000 -o trace.json"}},
      {"serve", {"--address HEAD:6379", "--history latest", "--archive"}},
      {"cloudwatch", {"init", "apply cluster.yaml --dry-run"}},
      {"api", {"'tasks?state=FAILED' --all"}},
  };
  return kExamples;
}

std::string list_of_views() {
  std::string text = "\nViews:";
  std::size_t line_width = kHelpWidth;
  for (const std::string& view : names_of_sql_views()) {
    if (line_width + view.size() >= kHelpWidth) {
      text += "\n ";
      line_width = 1;
    }
    text += " " + view;
    line_width += view.size() + 1;
  }
  return text + "\n";
}

}  // namespace

std::string help_footer(std::string_view command) {
  const auto found = examples().find(command);
  if (found == examples().end()) return "";
  std::string text = "Examples:\n";
  for (const std::string_view words : found->second)
    text += fmt::format("  rayscope {}{}{}\n", command, words.empty() ? "" : " ", words);
  return command == "sql" ? text + list_of_views() : text;
}

std::string_view counterpart_of(std::string_view word) {
  if (word == "status")
    return "`rayscope resources` shows what `ray status` does, and `rayscope doctor` what is "
           "wrong.";
  if (word == "memory")
    return "`rayscope summary objects` shows what `ray memory` does, and `rayscope top --sort "
           "memory` the processes' own.";
  if (word == "ps") return "Use `rayscope list processes`, or `rayscope top`.";
  return "";
}

}  // namespace rayscope
