#include "store/query/sql_functions.h"

#include <re2/re2.h>
#include <sqlite3.h>

#include "base/json.h"
#include "base/text.h"
#include "model/task_times.h"
#include "model/traceback.h"
#include "store/connection.h"
#include "store/tasks/packing.h"
#include "store/tasks/worker_report.h"

namespace rayscope {
namespace {

using Arguments = sqlite3_value**;

std::string_view bytes_of(sqlite3_value* value) {
  const auto* bytes = static_cast<const char*>(sqlite3_value_blob(value));
  return {bytes, static_cast<std::size_t>(sqlite3_value_bytes(value))};
}

bool is_null(sqlite3_value* value) {
  return sqlite3_value_type(value) == SQLITE_NULL;
}

void regexp(sqlite3_context* context, int, Arguments arguments) {
  if (is_null(arguments[0]) || is_null(arguments[1])) return;
  std::unique_ptr<RE2> fresh;
  const auto* pattern = static_cast<const RE2*>(sqlite3_get_auxdata(context, 0));
  if (pattern == nullptr) {
    fresh = std::make_unique<RE2>(std::string(bytes_of(arguments[0])), RE2::Quiet);
    pattern = fresh.get();
  }
  if (!pattern->ok()) return sqlite3_result_error(context, pattern->error().c_str(), -1);
  const std::string_view text = bytes_of(arguments[1]);
  sqlite3_result_int(context, RE2::PartialMatch({text.data(), text.size()}, *pattern) ? 1 : 0);
  if (fresh) {
    sqlite3_set_auxdata(context, 0, fresh.release(),
                        [](void* kept) { delete static_cast<RE2*>(kept); });
  }
}

// (task_id)
std::string task_id_hex(Connection&, Arguments arguments) {
  return to_hex(bytes_of(arguments[0]));
}

// (transitions)
std::string task_events(Connection&, Arguments arguments) {
  const Transitions transitions = unpack_transitions(bytes_of(arguments[0]));
  JsonWriter out;
  out.begin_array();
  for (std::size_t state = 0; state < transitions.size(); ++state) {
    if (transitions[state] == 0) continue;
    out.begin_object().key("state").text(kTaskStateNames[state]);
    out.key("created_ms").number(static_cast<double>(transitions[state])).end_object();
  }
  return out.end_array().take();
}

double to_float_ms(std::int64_t ns) {
  return static_cast<double>(ns) / 1e6;
}

// (task_id, spans, component type, component id, node ip)
std::string task_profile(Connection& connection, Arguments arguments) {
  JsonWriter out;
  out.begin_object();
  if (is_null(arguments[2])) return out.end_object().take();
  int next = 2;
  for (const char* key : {"component_type", "component_id", "node_ip_address"}) {
    out.key(key).text(connection.text_by_id(sqlite3_value_int64(arguments[next++])));
  }
  const std::string task_id = to_hex(bytes_of(arguments[0]));
  out.key("events").begin_array();
  for (const StoredSpan& span : unpack_spans(bytes_of(arguments[1]))) {
    out.begin_object().key("start_time").number(to_float_ms(span.start_ns));
    out.key("end_time").number(to_float_ms(span.end_ns));
    const auto extra =
        parse_json(replace_all(connection.text_by_id(span.extra), kOwnIdMark, task_id));
    write_json(out.key("extra_data"), extra ? *extra : Json(boost::json::object()));
    out.key("event_name").text(connection.text_by_id(span.name)).end_object();
  }
  return out.end_array().end_object().take();
}

// (stdout file, stderr file, and the four offsets)
std::string task_log_info(Connection& connection, Arguments arguments) {
  JsonWriter out;
  out.begin_object();
  int next = 0;
  for (const char* key :
       {"stdout_file", "stderr_file", "stdout_start", "stdout_end", "stderr_start", "stderr_end"}) {
    sqlite3_value* value = arguments[next++];
    if (is_null(value)) continue;
    if (next <= 2) {
      out.key(key).text(connection.text_by_id(sqlite3_value_int64(value)));
    } else {
      out.key(key).integer(sqlite3_value_int64(value));
    }
  }
  return out.end_object().take();
}

struct TaskException {
  RaisedException raised;
  std::string whole_traceback;
};

// (error type, error message, spans). Nothing for a task that did not raise.
std::optional<TaskException> exception_of(Connection& connection, Arguments arguments) {
  if (connection.text_by_id(sqlite3_value_int64(arguments[0])) != "TASK_EXECUTION_EXCEPTION")
    return std::nullopt;
  RaisedException raised =
      parse_exception(connection.text_by_id(sqlite3_value_int64(arguments[1])));
  if (raised.is_whole) return TaskException{std::move(raised)};
  std::string traceback =
      read_worker_report(connection, unpack_spans(bytes_of(arguments[2]))).traceback;
  return TaskException{traceback.empty() ? std::move(raised) : parse_exception(traceback),
                       std::move(traceback)};
}

std::string task_exception_type(Connection& connection, Arguments arguments) {
  const auto exception = exception_of(connection, arguments);
  if (!exception) return "";
  return exception->raised.type.empty() ? "(cut)" : exception->raised.type;
}

std::string task_exception_site(Connection& connection, Arguments arguments) {
  return exception_of(connection, arguments).value_or(TaskException()).raised.place;
}

std::string task_whole_traceback(Connection& connection, Arguments arguments) {
  return exception_of(connection, arguments).value_or(TaskException()).whole_traceback;
}

// (times, more times), both packed.
void add_task_times(sqlite3_context* context, int, Arguments arguments) {
  TaskTimes times = TaskTimes::unpack(bytes_of(arguments[0]));
  times.add(TaskTimes::unpack(bytes_of(arguments[1])));
  const std::string packed = times.pack();
  sqlite3_result_blob64(context, packed.data(), packed.size(), SQLITE_TRANSIENT);
}

// An empty text is null.
template <std::string (*kFunction)(Connection&, Arguments)>
void text_function(sqlite3_context* context, int, Arguments arguments) {
  try {
    const std::string text =
        kFunction(*static_cast<Connection*>(sqlite3_user_data(context)), arguments);
    if (text.empty()) return;
    sqlite3_result_text64(context, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
  } catch (const std::exception& error) {  // it must not unwind through SQLite
    sqlite3_result_error(context, error.what(), -1);
  }
}

}  // namespace

void add_sql_functions(Connection& connection) {
  SQLite::Database& database = connection.database();
  database.createFunction("regexp", 2, true, nullptr, regexp);
  database.createFunction("add_task_times", 2, true, nullptr, add_task_times);
  database.createFunction("task_id_hex", 1, true, &connection, text_function<task_id_hex>);
  database.createFunction("task_events", 1, true, &connection, text_function<task_events>);
  database.createFunction("task_profile", 5, true, &connection, text_function<task_profile>);
  database.createFunction("task_log_info", 6, true, &connection, text_function<task_log_info>);
  database.createFunction("task_exception_type", 3, true, &connection,
                          text_function<task_exception_type>);
  database.createFunction("task_exception_site", 3, true, &connection,
                          text_function<task_exception_site>);
  database.createFunction("task_whole_traceback", 3, true, &connection,
                          text_function<task_whole_traceback>);
}

}  // namespace rayscope
