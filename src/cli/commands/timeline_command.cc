#include <filesystem>
#include <fstream>

#include "base/system.h"
#include "base/text.h"
#include "cli/client/connection.h"
#include "cli/commands/command_list.h"
#include "cli/output/terminal.h"

namespace rayscope {
namespace {

// Writes to a temporary file and renames it, so that a failure leaves an earlier trace as it was.
Status save(const ApiClient& client, const Fields& query, const std::string& path) {
  std::error_code error;
  const bool is_device =
      std::filesystem::exists(path, error) &&
      !std::filesystem::is_regular_file(std::filesystem::symlink_status(path, error));
  const std::string unfinished =
      is_device ? path : fmt::format("{}.{}.unfinished", path, random_hex(4));
  std::ofstream file(unfinished, std::ios::binary);
  const auto check = [&]() -> Status {
    return file ? Status() : invalid("cannot write {}: {}", path, errno_text());
  };
  TRY(check());
  Status status = client.stream("/api/v1/timeline", query, [&](std::string_view bytes) {
    file << bytes;
    return check();
  });
  file.close();
  if (status) status = check();
  if (is_device) return status;
  if (status && rename(unfinished.c_str(), path.c_str()) != 0)
    status = invalid("cannot write {}: {}", path, errno_text());
  std::filesystem::remove(unfinished, error);
  return status;
}

Result<int> timeline(const Arguments& arguments) {
  Fields query = {{"job_id", arguments.get("--job")}};
  for (const std::string& filter : arguments.all("--filter")) query.emplace_back("filter", filter);
  TRY_ASSIGN(const ApiClient client, connect(arguments));
  const std::string path = arguments.get("--output", stdout_is_terminal() ? "timeline.json" : "-");
  TRY(path == "-" ? client.stream("/api/v1/timeline", query, print_bytes)
                  : save(client, query, path));
  if (path != "-")
    print_note("note", fmt::format("wrote {}. Open it in Perfetto or chrome://tracing.", path));
  return 0;
}

}  // namespace

std::vector<Command> timeline_commands() {
  return {{"timeline", "Write the tasks as a Chrome trace, which Perfetto opens.",
           with_connection_options(
               {{"--output,-o",
                 "The file to write. By default stdout, or timeline.json at a terminal."},
                {"--job", "Only this job's tasks."},
                {"--filter,-f", "A filter on tasks, as for `list`.", Option::Kind::Repeated}}),
           timeline}};
}

}  // namespace rayscope
