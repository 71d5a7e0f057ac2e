#include "cli/watch.h"

#include <thread>

#include "api/route.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/client/connection.h"
#include "cli/output/terminal.h"

namespace rayscope {

std::vector<Option> with_watch_options(std::vector<Option> own) {
  own.insert(own.end(),
             {{"--watch,-w", "Show it again and again.", Option::Kind::Flag},
              {"--interval", "The pause of --watch: seconds, or a duration. 2 by default."}});
  return with_connection_options(std::move(own));
}

Result<int> show_or_watch(const Arguments& arguments,
                          const std::function<Result<int>(const ApiClient&)>& show) {
  const auto interval = parse_timeout(arguments.get("--interval", "2"));
  if (!interval)
    return invalid("--interval takes seconds above 0, or a duration such as 500ms, not {}.",
                   quote(arguments.get("--interval")));
  TRY_ASSIGN(ApiClient client, connect(arguments));
  if (!arguments.has("--watch")) return show(client);

  for (bool first = true;; first = false) {
    // The screen is cleared only when there is something to put on it.
    if (stdout_is_terminal())
      print_before_next(fmt::format("\x1b[H\x1b[2J{}\n\n", format_local_time(unix_ms())));
    const Result<int> shown = show(client);
    if (!shown && first) return shown;
    if (!shown) print_note("error", shown.error().message);
    std::this_thread::sleep_for(*interval);
    if (shown && client.was_complete()) continue;
    if (auto again = connect(arguments)) client = *std::move(again);
  }
}

}  // namespace rayscope
