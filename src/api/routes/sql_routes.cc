#include "api/answer_json.h"
#include "api/routes/route_lists.h"

namespace rayscope {
namespace {

constexpr std::int64_t kMaxRows = 100'000;

Result<HttpResponse> sql(const Call& call) {
  TRY_ASSIGN(const std::int64_t limit, call.integer("limit", kMaxPageRows, 1, kMaxRows));
  TRY_ASSIGN(const Answer<SqlAnswer> answer,
             call.state.sql(std::string(call.text("query")), limit, call.deadline));
  const SqlAnswer& result = answer.content;
  JsonWriter out;
  out.begin_object().key("columns").raw(result.columns_json).key("rows").raw(result.rows_json);
  return finish_answer(out.key("truncated").boolean(result.truncated), answer.notes);
}

}  // namespace

void add_sql_routes(std::vector<Route>& routes) {
  routes.push_back({"/api/v1/sql",
                    "Runs one SELECT over the documented views.",
                    sql,
                    {{"query", "string", "The statement, in SQLite's dialect."},
                     {"limit", "integer", "The most rows: 10,000 by default, at most 100,000."}}});
}

}  // namespace rayscope
