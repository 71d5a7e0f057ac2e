#include "base/text.h"
#include "cli/commands/command_list.h"
#include "cli/output/formats.h"
#include "cli/output/terminal.h"
#include "cloudwatch/config/config_set.h"
#include "cloudwatch/setup/setup.h"

namespace rayscope {
namespace {

constexpr auto kActions =
    std::to_array<std::string_view>({"init", "apply", "status", "destroy", "iam", "endpoints"});

void print_item(const cloudwatch::Item& item) {
  print_out(printable(fmt::format("{:<10} {:<10} {}", item.state, item.kind, item.name)) + "\n");
  for (const std::string& detail : item.details) print_out("    " + printable(detail) + "\n");
}

Status act(const std::string& action, const Arguments& arguments,
           const cloudwatch::Progress& progress) {
  if (std::ranges::count(kActions, action) == 0) {
    return invalid("{} is not an action. {}", quote(action), suggest(action, kActions));
  }
  for (const auto& [flag, owner] : {std::pair{"--logs", "destroy"}, {"--print", "iam"}}) {
    if (arguments.has(flag) && action != owner) return invalid("{} goes with `{}`.", flag, owner);
  }
  const std::string path = arguments.get("path", action == "init" ? "." : "cluster.yaml");
  if (action == "init") return cloudwatch::write_starter_files(path, progress);
  if (const auto cluster = cloudwatch::load_cluster_file(path); cluster && !cluster->is_named) {
    progress.warning(path + " has no cluster_name, so it is `default`, as in Ray.");
  }
  if (action == "apply") return cloudwatch::apply(path, progress);
  if (action == "status") return cloudwatch::show_status(path, progress);
  if (action == "destroy") return cloudwatch::destroy(path, arguments.has("--logs"), progress);
  if (action == "endpoints") return cloudwatch::show_endpoints(path, progress);
  if (!arguments.has("--print")) return cloudwatch::set_up_role(path, progress);
  TRY_ASSIGN(const std::string policy, cloudwatch::least_policy(path));
  print_out(document_in(Format::Json, *parse_json(policy)));
  return {};
}

Result<int> run_cloudwatch(const Arguments& arguments) {
  const cloudwatch::Progress progress{
      print_item, [](const std::string& warning) { print_note("warning", warning); },
      arguments.has("--dry-run")};
  TRY(act(arguments.get("action"), arguments, progress));
  if (progress.dry_run) print_note("note", "this was a dry run: nothing has changed.");
  return 0;
}

}  // namespace

std::vector<Command> cloudwatch_commands() {
  return {
      {"cloudwatch",
       "Set up a cluster's logs, metrics, dashboard and alarms in Amazon CloudWatch.",
       {{"action",
         "init, apply, status, destroy, iam or endpoints.",
         Option::Kind::Single,
         true,
         {kActions.begin(), kActions.end()}},
        {"path", "The Ray cluster YAML, by default cluster.yaml. init: the folder to write to."},
        {"--dry-run", "Show what would change, and change nothing.", Option::Kind::Flag},
        {"--logs", "destroy: also delete the log groups that rayscope made.", Option::Kind::Flag},
        {"--print", "iam: only print the least policy that rayscope needs.", Option::Kind::Flag}},
       run_cloudwatch}};
}

}  // namespace rayscope
