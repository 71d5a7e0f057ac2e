// The tools list, get, summary, sql and describe.

#include "base/text.h"
#include "cli/mcp/budget.h"
#include "cli/mcp/tool.h"
#include "model/query.h"
#include "state/live_cluster.h"

namespace rayscope::mcp {
namespace {

constexpr std::string_view kFewerRows =
    "Name fewer `columns`, narrow the `filter`, or `get` one row.";

Input resource_input(bool needs_id) {
  Input input{.name = "resource", .is_required = true};
  for (const ResourceSpec& spec : served_resources()) {
    if (!needs_id || !spec.id_column.empty()) input.choices.emplace_back(spec.name);
  }
  return input;
}

Result<const ResourceSpec*> take_resource(ToolCall& call) {
  TRY_ASSIGN(const ResourceSpec* spec, resolve_resource(call.take("resource")));
  for (auto& [name, value] : call.query) {
    if (name != "filter") continue;
    TRY_ASSIGN(value, with_local_times(*spec, value));
  }
  return spec;
}

std::string usual_columns(const ResourceSpec& spec) {
  std::vector<std::string_view> names = spec.table_columns;
  if (!spec.id_column.empty() && std::ranges::count(names, spec.id_column) == 0)
    names.insert(names.begin(), spec.id_column);
  return join(names, ",");
}

Result<NextPage> request_for_rows(ToolCall& call) {
  TRY_ASSIGN(const ResourceSpec* spec, take_resource(call));
  const std::string path = fmt::format("/api/v1/{}", spec->name);
  if (const std::string cursor = call.take("cursor"); !cursor.empty()) {
    TRY_ASSIGN(NextPage page, call.cursors.recall(cursor));
    if (page.path != path) return invalid("{} is not a cursor for {}.", quote(cursor), spec->name);
    return page;
  }
  if (!find_field(call.query, "columns") && find_field(call.query, "detail") != "true")
    call.query.emplace_back("columns", usual_columns(*spec));
  TRY_ASSIGN(ApiClient client, call.connections.to(call.run));
  return NextPage{call.run, path, call.query, std::move(client)};
}

Result<std::ptrdiff_t> rows_that_fit(const boost::json::object& page, std::size_t budget) {
  TRY_ASSIGN(const Json fitted, within_budget(without_noise(page), budget, kFewerRows));
  return std::ranges::count_if(elements(member(fitted, "rows")), &Json::is_object);
}

// A page that is too large is asked for again with fewer rows, so that its cursor skips none.
Result<boost::json::object> list_rows(ToolCall& call) {
  constexpr int kTries = 4;
  std::string limit = call.take("limit");
  TRY_ASSIGN(const NextPage request, request_for_rows(call));
  if (!request.client) return invalid("this cursor is not one of a list.");
  for (int tries = 1;; ++tries) {
    Fields query = request.query;
    query.emplace_back("limit", limit);
    TRY_ASSIGN(const Json answer, request.client->get(request.path, query));
    const std::string next(text_of(member(answer, "next_cursor")));
    boost::json::object page = members(answer);
    if (!next.empty()) page["next_cursor"] = std::string(Cursors::kLength, '0');
    if (tries > 1) page["note"] = "Fewer rows fit than the limit allows. next_cursor has the rest.";
    TRY_ASSIGN(const std::ptrdiff_t fitting, rows_that_fit(page, call.budget));
    if (fitting == std::ssize(elements(member(answer, "rows")))) {
      if (!next.empty()) {
        page["next_cursor"] =
            call.cursors.keep({request.run, request.path, {{"cursor", next}}, request.client});
      }
      return page;
    }
    if (fitting == 0 || tries == kTries) return invalid("these rows do not fit. {}", kFewerRows);
    limit = std::to_string(fitting);
  }
}

Result<boost::json::object> get_rows(ToolCall& call) {
  TRY_ASSIGN(const ResourceSpec* spec, take_resource(call));
  if (spec->id_column.empty()) return invalid("{} have no ids. Use `list`.", spec->name);
  call.query.emplace_back("name_or_id", call.take("id"));
  TRY_ASSIGN(boost::json::object answer, call.ask(fmt::format("/api/v1/{}/-", spec->name)));
  // Ray's profile of a task repeats its error, and would take half of the room.
  if (auto* rows = answer["rows"].if_array();
      rows != nullptr && !find_field(call.query, "columns")) {
    for (Json& row : *rows) row.as_object().erase("profiling_data");
  }
  return answer;
}

// The route keys the groups by name, as Ray does. As a list, they can be cut to the largest.
boost::json::array groups_by_size(const boost::json::object& by_name) {
  std::vector<Json> groups;
  for (const auto& entry : by_name) {
    boost::json::object group = {{"group", entry.key()}};
    for (const auto& field : members(entry.value())) {
      if (field.value() != entry.key()) group[field.key()] = field.value();
    }
    groups.emplace_back(std::move(group));
  }
  std::ranges::stable_sort(groups, std::greater(),
                           [](const Json& group) { return integer_of(member(group, "count")); });
  boost::json::array sorted(groups.begin(), groups.end());
  return sorted;
}

Result<boost::json::object> summarize(ToolCall& call) {
  TRY_ASSIGN(const ResourceSpec* spec, take_resource(call));
  TRY_ASSIGN(boost::json::object answer, call.ask(fmt::format("/api/v1/{}/summary", spec->name)));
  const Json summary = answer["summary"];
  answer.erase("summary");
  for (const auto& field : members(summary)) {
    if (field.key() != "summary") answer[field.key()] = field.value();
  }
  const Json& groups = member(summary, "summary");
  answer["groups"] = groups.is_object() ? groups_by_size(members(groups)) : groups;
  return answer;
}

boost::json::object list_of_views() {
  boost::json::object resources;
  for (const ResourceSpec& spec : served_resources()) resources[spec.name] = spec.help;
  boost::json::array others;
  for (const std::string& view : names_of_sql_views()) {
    if (!resources.contains(view)) others.emplace_back(view);
  }
  return {{"resources_and_views", std::move(resources)}, {"views_only", std::move(others)}};
}

boost::json::object columns_of_resource(const ResourceSpec& spec) {
  boost::json::array columns;
  for (const Column& column : spec.columns) {
    columns.emplace_back(fmt::format("{} ({}): {}{}{}", column.name, type_name(column.type),
                                     column.help, column.values.empty() ? "" : " ",
                                     join(column.values, "|")));
  }
  return {{"name", spec.name}, {"help", spec.help}, {"has_columns", std::move(columns)}};
}

// An empty store answers, so that no cluster is needed.
Result<boost::json::object> columns_of_view(const std::string& view, Deadline deadline) {
  TRY_ASSIGN(const auto store, Store::open({}));
  TRY_ASSIGN(const SqlAnswer answer,
             run_sql_in_child(*store, fmt::format("SELECT * FROM {}", view), 1, deadline));
  TRY_ASSIGN(Json columns, parse_json(answer.columns_json));
  return boost::json::object{{"name", view}, {"has_columns", std::move(columns)}};
}

Result<boost::json::object> describe(ToolCall& call) {
  const std::string name = call.take("name");
  if (name.empty()) return list_of_views();
  if (const auto spec = resolve_resource(name)) return columns_of_resource(**spec);
  const std::vector<std::string> views = names_of_sql_views();
  if (std::ranges::count(views, name) > 0)
    return columns_of_view(name, after(call.connections.timeout()));
  const std::vector<std::string_view> names(views.begin(), views.end());
  return invalid("there is no resource or view {}. {}", quote(name), suggest(name, names));
}

}  // namespace

// Every resource's routes take the same parameters, so those of tasks stand for all.
std::vector<Tool> resource_tools() {
  Tool list = tool_of_route("list", "/api/v1/tasks", std::string(kFewerRows), list_rows);
  list.description =
      "Lists the rows of a resource, with a few columns unless you name others. Filters look like "
      "state=FAILED, name=a,b, name~regex, job_id=02000000, duration>30s or start_time>5m ago.";
  Tool get = tool_of_route("get", "/api/v1/tasks/{id}",
                           "Name only the `columns` that you need, or read a long text in pieces "
                           "with substr() in `sql`.",
                           get_rows);
  get.description =
      "Every column of one thing, such as its whole error. A task has a row per attempt, and its "
      "profiling_data only if `columns` names it.";
  Tool summary = tool_of_route("summary", "/api/v1/tasks/summary",
                               "The largest groups are kept. Narrow the `filter`.", summarize);
  summary.description =
      "Counts the rows of a resource by group and state, with the run times and waits of tasks.";
  return {
      std::move(list).without({"paging"}).with(resource_input(false)).with_limit(20),
      std::move(get)
          .without({"name_or_id"})
          .with({.name = "id", .help = "An id, a unique prefix or a name.", .is_required = true})
          .with(resource_input(true)),
      std::move(summary).with(resource_input(false)),
      tool_of_route("sql", "/api/v1/sql",
                    "Aggregate, page with LIMIT and OFFSET, or take a text apart with substr().")
          .saying("`describe` names them. Times are Unix milliseconds, and ids must be whole.")
          .requiring("query")
          .with_limit(50),
      {"describe",
       "Names the resources and SQL views, or gives the columns of one.",
       {{.name = "name", .help = "A resource or view."}},
       describe,
       "SELECT * with LIMIT 0 in `sql` names every column."}};
}

}  // namespace rayscope::mcp
