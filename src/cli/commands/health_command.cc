#include "cli/client/connection.h"
#include "cli/commands/command_list.h"
#include "cli/output/formats.h"
#include "cli/output/table.h"
#include "cli/output/terminal.h"
#include "model/short_id.h"

namespace rayscope {
namespace {

constexpr std::size_t kHealthyNodesShown = 20;

void print_table(const Json& health) {
  const auto& checks = elements(member(health, "checks"));
  Table table{.columns = {{"COMPONENT"},
                          {"NODE_ID", false, false},
                          {"ADDRESS", false, false},
                          {"STATUS", false, false},
                          {"DETAIL"}}};
  std::size_t faults = 0;
  for (const Json& check : checks) {
    const auto text = [&](std::string_view key) {
      return std::string(text_of(member(check, key)));
    };
    faults += member(check, "fault") == true ? 1 : 0;
    if (text("status") == "OK" && checks.size() > kHealthyNodesShown &&
        text("component") == "raylet")
      continue;
    table.rows.push_back({text("component"), short_id(Resource::Nodes, text("node_id")),
                          text("address"), text("status"), text("detail")});
  }
  print_out(printable(fmt::format("{}: {} of {} checks passed. Ray {}, Python {}.",
                                  faults == 0 ? "Healthy" : "Unhealthy", checks.size() - faults,
                                  checks.size(), text_of(member(health, "ray_version")),
                                  text_of(member(health, "python_version")))) +
            "\n\n");
  print_out(table.render(terminal_width()));
}

Result<Json> ask_health(const Arguments& arguments) {
  TRY_ASSIGN(const ApiClient client, connect(arguments, "4.5"));
  return client.get("/api/v1/health", {{"component", arguments.get("--component")}});
}

Result<int> health_check(const Arguments& arguments) {
  TRY_ASSIGN(const Format format, parse_format(arguments.get("--format"), Format::Table));
  const Result<Json> health = ask_health(arguments);
  const bool is_document = format == Format::Json || format == Format::Yaml;
  if (!health) {
    // A script that parses the output gets a document even if the cluster cannot be reached.
    if (is_document)
      print_out(document_in(format, {{"healthy", false},
                                     {"error", health.error().message},
                                     {"checks", boost::json::array()}}));
    return health.error();
  }
  if (format == Format::Table) {
    print_table(*health);
  } else {
    print_out(is_document
                  ? document_in(format, *health)
                  : objects_in(format, elements(member(*health, "checks")),
                               {"component", "node_id", "address", "status", "fault", "detail"}));
  }
  return member(*health, "healthy") == true ? 0 : 1;
}

}  // namespace

std::vector<Command> health_commands() {
  return {{.name = "health-check",
           .help = "Probe the GCS and every raylet. Exits 0 only if all answer.\nIts --timeout is "
                   "4.5 s by default.",
           .options = with_connection_options(
               {{"--component",
                 "Only gcs, raylet, or one that reports to the GCS, such as ray_client_server."},
                {"--format", "table, json, yaml, csv or jsonl."}}),
           .run = health_check,
           .aliases = {"cluster-health"}}};
}

}  // namespace rayscope
