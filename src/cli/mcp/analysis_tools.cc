// The tools doctor, explain, stack, top, resources, report and diff.

#include "base/text.h"
#include "base/units.h"
#include "cli/mcp/tool.h"
#include "model/secrets.h"

namespace rayscope::mcp {
namespace {

constexpr std::size_t kListedInOverview = 10;

void mask_texts(Json& value, std::span<const std::string> secrets) {
  if (value.is_string()) value = mask_secrets(text_of(value), secrets);
  if (auto* items = value.if_array()) {
    for (Json& item : *items) mask_texts(item, secrets);
  } else if (auto* fields = value.if_object()) {
    for (auto& field : *fields) mask_texts(field.value(), secrets);
  }
}

// For the routes whose evidence quotes logs.
Result<boost::json::object> ask_and_mask(const ToolCall& call, std::string_view path) {
  TRY_ASSIGN(Json answer, call.ask(path));
  mask_texts(answer, *call.connections.secrets(call.run).values);
  return members(answer);
}

// One source that is down leaves many rules unchecked for the same reason.
boost::json::array unchecked_by_reason(const Json& gaps) {
  std::map<std::string_view, std::vector<std::string_view>> codes;
  for (const Json& gap : elements(gaps))
    codes[text_of(member(gap, "reason"))].push_back(text_of(member(gap, "code")));
  boost::json::array lines;
  for (const auto& [reason, affected] : codes)
    lines.emplace_back(fmt::format("{}: {}", join(affected, ", "), reason));
  return lines;
}

void shorten_overview(boost::json::object& cluster) {
  for (const std::string_view key : {"jobs", "named_actors"}) {
    auto* listed = cluster[key].if_array();
    if (listed == nullptr || listed->size() <= kListedInOverview) continue;
    listed->resize(kListedInOverview);
    cluster[fmt::format("more_{}", key)] = "There are more, which `list` has.";
  }
}

Result<boost::json::object> diagnose(ToolCall& call) {
  if (const std::string at = call.take("at"); !at.empty())
    call.query.emplace_back("at", with_local_zone(at));
  TRY_ASSIGN(boost::json::object answer, ask_and_mask(call, "/api/v1/doctor"));
  answer["unchecked"] = unchecked_by_reason(answer["unchecked"]);
  if (auto* cluster = answer["cluster"].if_object()) shorten_overview(*cluster);
  return answer;
}

Result<boost::json::object> explain_one(ToolCall& call) {
  call.query.emplace_back("name_or_id", call.take("id"));
  return ask_and_mask(call, "/api/v1/explain/-");
}

// A thread's `report` says in lines what its `frames` say in fields.
boost::json::object in_brief(const Json& group) {
  boost::json::object brief = members(group);
  boost::json::array threads;
  for (const Json& thread : elements(member(group, "threads"))) {
    threads.emplace_back(boost::json::object{{"name", member(thread, "name")},
                                             {"frames", member(thread, "report")}});
  }
  brief["threads"] = std::move(threads);
  const boost::json::array& processes = elements(member(group, "processes"));
  boost::json::array names;
  for (const Json& process : processes | std::views::take(kListedInOverview)) {
    const std::string_view actor = text_of(member(process, "actor_name"));
    names.emplace_back(fmt::format("{}{}, pid {} on node {}", text_of(member(process, "label")),
                                   actor.empty() ? "" : " " + quote(actor),
                                   to_json(member(process, "pid")),
                                   text_of(member(process, "node_id")).substr(0, 8)));
  }
  if (processes.size() > names.size())
    names.emplace_back(fmt::format("and {} more", processes.size() - names.size()));
  brief["processes"] = std::move(names);
  return brief;
}

Result<boost::json::object> folded_stacks(ToolCall& call) {
  TRY_ASSIGN(boost::json::object answer, call.ask("/api/v1/stacks"));
  boost::json::array groups;
  for (const Json& group : elements(answer["groups"])) groups.emplace_back(in_brief(group));
  answer["groups"] = std::move(groups);
  return answer;
}

Result<boost::json::object> report_without_repeats(ToolCall& call) {
  TRY_ASSIGN(boost::json::object answer, call.ask("/api/v1/report"));
  if (auto* losses = answer["losses"].if_array()) {
    // A loss's `advice` begins with its `remedy`.
    for (Json& loss : *losses) loss.as_object().erase("remedy");
  }
  return answer;
}

}  // namespace

std::vector<Tool> analysis_tools() {
  return {
      tool_of_route("doctor", "/api/v1/doctor",
                    "Pass `job`, `ignore` the codes that you have read, or `explain` a subject.",
                    diagnose)
          .saying("Start here: it gives findings with evidence and remedies, and an overview. "
                  "Pass a finding's task_filters or actor_filters to `list` to see all that it "
                  "concerns."),
      tool_of_route("explain", "/api/v1/explain/{id}", "`get` and `logs` have the whole texts.",
                    explain_one)
          .without({"name_or_id"})
          .with({.name = "id", .help = "An id, a unique prefix or a name.", .is_required = true}),
      // Not /api/v1/stack, which may pause the process.
      tool_of_route("stack", "/api/v1/stacks", "Choose fewer processes, as by `class` or `pid`.",
                    folded_stacks)
          .saying("For one task, pass its worker_id as `worker`."),
      tool_of_route("top", "/api/v1/top", "Lower `limit`, or narrow the `filter`.").with_limit(15),
      tool_of_route("resources", "/api/v1/resources", "`list` nodes or placement_groups instead."),
      tool_of_route("report", "/api/v1/report", "`summary` has the times of every task name.",
                    report_without_repeats),
      tool_of_route("diff", "/api/v1/diff", "`report` has more on each job.")
          .requiring("a")
          .requiring("b")
          .saying("Both are of one cluster; `diff_runs` compares across clusters.")};
}

}  // namespace rayscope::mcp
