#include "base/text.h"
#include "base/units.h"
#include "cli/client/connection.h"
#include "cli/commands/command_list.h"
#include "cli/output/formats.h"
#include "cli/output/terminal.h"
#include "cli/watch.h"
#include "model/short_id.h"
#include "state/usage.h"

namespace rayscope {
namespace {

double number(const Json& object, std::string_view key) {
  return number_of(member(object, key)).value_or(0);
}

std::string group_name(const Json& group) {
  const std::string id =
      short_id(Resource::PlacementGroups, text_of(member(group, "placement_group_id")));
  const std::string_view name = text_of(member(group, "name"));
  return name.empty() ? id : fmt::format("{} ({})", id, name);
}

std::string in_group(const Json& entry) {
  const std::string_view id = text_of(member(entry, "placement_group_id"));
  return id.empty()
             ? ""
             : fmt::format(", in placement group {}", short_id(Resource::PlacementGroups, id));
}

class Report {
 public:
  explicit Report(const Json& answer) : answer_(answer) {}

  std::string render(bool per_node) {
    if (!per_node) add_usage(answer_, "", "");
    for (const Json& node : per_node ? elements(member(answer_, "nodes")) : boost::json::array()) {
      line("",
           fmt::format("node {} ({})", short_id(Resource::Nodes, text_of(member(node, "node_id"))),
                       text_of(member(node, "node_ip"))));
      add_usage(node, text_of(member(node, "node_id")), "  ");
    }
    add_reservations();
    add_demand();
    return text_;
  }

 private:
  void line(std::string_view indent, const std::string& text) {
    text_ += fmt::format("{}{}\n", indent, printable(text));
  }

  void add_usage(const Json& scope, std::string_view node_id, const std::string& indent) {
    std::vector<std::string> counted;
    for (const auto& entry : members(member(scope, "resources"))) {
      const std::string_view name = entry.key();
      if (name == "object_store_memory") continue;
      counted.push_back(fmt::format("{} {}/{}", name,
                                    format_amount(name, number(entry.value(), "used")),
                                    format_amount(name, number(entry.value(), "total"))));
      if (const double idle = number(entry.value(), "idle"); idle > 0)
        counted.back() += fmt::format(" (+{} reserved and idle)", format_amount(name, idle));
    }
    line(indent, join(counted, ", "));
    add_holders(node_id, indent + "  ");
    const Json& store = member(scope, "object_store");
    std::string use = fmt::format("object store {}/{}", format_size(number(store, "used_bytes")),
                                  format_size(number(store, "capacity_bytes")));
    if (number(store, "spilled_bytes") > 0)
      use += fmt::format(", {} spilled so far", format_size(number(store, "spilled_bytes")));
    line(indent, use);
  }

  void add_holders(std::string_view node_id, const std::string& indent) {
    std::map<std::pair<std::string, std::string>, std::int64_t> counts;
    for (const Json& holder : elements(member(answer_, "holders"))) {
      if (!node_id.empty() && text_of(member(holder, "node_id")) != node_id) continue;
      const std::string what = fmt::format("{}, {}", text_of(member(holder, "name")),
                                           format_amounts(amounts_in(member(holder, "resources"))));
      counts[{what, in_group(holder)}] += integer_of(member(holder, "count")).value_or(0);
    }
    for (const auto& [key, count] : counts)
      line(indent, fmt::format("{} * {}{}", key.first, count, key.second));
  }

  void add_reservations() {
    const auto& groups = elements(member(answer_, "placement_groups"));
    if (!groups.empty()) line("\n", "Placement groups");
    for (const Json& group : groups) {
      std::vector<std::string> parts;
      for (const auto& entry : members(member(group, "resources"))) {
        const auto amount = [&](std::string_view key) {
          return format_amount(entry.key(), number(entry.value(), key));
        };
        parts.push_back(fmt::format("{} {} reserved, {} used, {} idle",
                                    std::string_view(entry.key()), amount("reserved"),
                                    amount("used"), amount("idle")));
      }
      line("  ", fmt::format("{}: {}", group_name(group), join(parts, "; ")));
    }
  }

  void add_demand() {
    const auto& demand = elements(member(answer_, "demand"));
    const auto& groups = elements(member(answer_, "pending_placement_groups"));
    line("\n",
         demand.empty() && groups.empty() ? "Nothing is waiting for resources." : "Pending demand");
    for (const Json& waiting : demand) {
      line("  ",
           fmt::format("{} * {}{}{}", format_amounts(amounts_in(member(waiting, "resources"))),
                       number(waiting, "count"), in_group(waiting),
                       member(waiting, "infeasible") == true ? ", which no node can fit" : ""));
    }
    for (const Json& group : groups) {
      std::map<std::string, int> counts;
      for (const Json& bundle : elements(member(group, "bundles")))
        ++counts[format_amounts(amounts_in(bundle))];
      std::vector<std::string> parts;
      for (const auto& [bundle, count] : counts)
        parts.push_back(fmt::format("{} * {}", bundle, count));
      line("  ", fmt::format("placement group {}: {}, {}", group_name(group), join(parts, " + "),
                             text_of(member(group, "strategy"))));
    }
  }

  const Json& answer_;
  std::string text_;
};

boost::json::array flat_rows(const Json& answer, bool per_node) {
  boost::json::array rows;
  for (const Json& scope :
       per_node ? elements(member(answer, "nodes")) : boost::json::array({answer})) {
    for (const auto& entry : members(member(scope, "resources"))) {
      boost::json::object row = members(entry.value());
      row["node_id"] = member(scope, "node_id");
      row["resource"] = entry.key();
      rows.push_back(row);
    }
  }
  return rows;
}

Result<int> resources(const Arguments& arguments) {
  TRY_ASSIGN(const Format format, parse_format(arguments.get("--format"), Format::Table));
  const bool per_node = arguments.has("--per-node");
  return show_or_watch(arguments, [&](const ApiClient& client) -> Result<int> {
    TRY_ASSIGN(const Json answer,
               client.get("/api/v1/resources", {{"detail", arguments.get("--detail", "false")}}));
    if (format == Format::Table) print_out(Report(answer).render(per_node));
    if (format == Format::Json || format == Format::Yaml) print_out(document_in(format, answer));
    if (format == Format::Csv || format == Format::Jsonl) {
      print_out(objects_in(format, flat_rows(answer, per_node),
                           {"node_id", "resource", "used", "total", "reserved", "idle"}));
    }
    print_notes(answer);
    return 0;
  });
}

}  // namespace

std::vector<Command> resources_commands() {
  return {{"resources", "Show what is used, reserved and waited for.",
           with_watch_options({{"--per-node", "Split it by node.", Option::Kind::Flag},
                               {"--detail", "Show who holds it.", Option::Kind::Flag},
                               {"--format", "table, json, yaml, csv or jsonl."}}),
           resources}};
}

}  // namespace rayscope
