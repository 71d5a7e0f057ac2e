// The Python SDK runs this command, so that it needs no code of its own to find and read a cluster.

#include "api/openapi.h"
#include "api/router.h"
#include "cli/client/connection.h"
#include "cli/commands/command_list.h"
#include "cli/output/formats.h"
#include "cli/output/terminal.h"

namespace rayscope {
namespace {

Status print_pages(const ApiClient& client, const std::string& target) {
  for (Fields query;;) {
    TRY_ASSIGN(const Json page, client.get(target, query));
    print_out(json_line(page) + "\n");
    const std::string_view cursor = text_of(member(page, "next_cursor"));
    if (cursor.empty()) return {};
    query = {{"cursor", std::string(cursor)}};
  }
}

Status ask(const Arguments& arguments) {
  std::string target = arguments.get("path");
  if (!target.starts_with('/')) target.insert(0, "/api/v1/");
  TRY_ASSIGN(const ApiClient client, connect(arguments));
  if (arguments.has("--all")) return print_pages(client, target);
  return client.stream(target, {}, print_bytes, arguments.has("--follow"));
}

Result<int> api(const Arguments& arguments) {
  const Status asked = ask(arguments);
  if (asked) return 0;
  if (!arguments.has("--json-errors")) return asked.error();
  print_note("json-error", escape_for_json(error_response("", asked.error()).body));
  return 1;
}

Result<int> print_openapi(const Arguments& arguments) {
  print_out((arguments.has("--archive") ? archive_openapi_document(archive_routes())
                                        : openapi_document()) +
            "\n");
  return 0;
}

}  // namespace

std::vector<Command> api_commands() {
  using Kind = Option::Kind;
  return {{"api", "Print what a route of /api/v1 answers, with or without a server.",
           with_connection_options(
               {{"path", "Such as 'tasks?state=FAILED' or /api/v1/nodes.", Kind::Single, true},
                {"--all", "Follow next_cursor, and print each page on a line.", Kind::Flag},
                {"--follow", "Wait without a limit for more of the body.", Kind::Flag},
                {"--json-errors", "", Kind::Flag}}),
           api},
          {.name = "openapi", .options = {{"--archive", "", Kind::Flag}}, .run = print_openapi}};
}

}  // namespace rayscope
