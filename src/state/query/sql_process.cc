#include "state/query/sql_process.h"

#include <sys/resource.h>

#include <filesystem>
#include <iostream>
#include <thread>

#include "base/child_process.h"
#include "base/log.h"
#include "base/text.h"
#include "model/row_json.h"
#include "store/file/store_copy.h"
#include "store/query/user_sql.h"

// The child prints four lines: the columns, whether rows were left out, their number, and the rows.
// After a failure it prints the message, and its exit code gives the kind.
namespace rayscope {
namespace {

constexpr std::size_t kMaxRowsJson = 64U << 20U;
constexpr std::size_t kMaxStatementBytes = (128U << 10U) - 1;  // Linux's limit on one argument
// SQLite has a smaller limit of its own. This one also covers our SQL functions and the answer.
constexpr rlim_t kMaxChildMemory = 768U << 20U;
constexpr int kFirstErrorCode = 100;
constexpr int kLastErrorCode = kFirstErrorCode + static_cast<int>(ErrorKind::Internal);

// The parent holds the other end of stdin, so the read returns when the parent ends.
void exit_with_parent() {
  std::thread([] {
    char unused = 0;
    std::ignore = read(STDIN_FILENO, &unused, 1);
    std::_Exit(1);
  }).detach();
}

SqlAnswer to_answer(const SqlRows& result) {
  SqlAnswer answer{JsonWriter().texts(result.columns).take(), "[", 0, result.truncated};
  for (const Row& row : result.rows) {
    JsonWriter out;
    out.begin_array();
    for (const Value& value : row) write_value(out, {.type = ColumnType::Text}, value);
    const std::string json = out.end_array().take();
    if (answer.rows_json.size() + json.size() > kMaxRowsJson) {
      answer.truncated = true;
      break;
    }
    answer.rows_json.append(answer.row_count++ > 0 ? "," : "").append(json);
  }
  answer.rows_json += ']';
  return answer;
}

Result<SqlAnswer> run_here(bool is_copy, const std::string& path, const std::string& sql,
                           std::int64_t max_rows) {
  try {
    TRY_ASSIGN(const auto store, is_copy ? open_copy(path) : Store::open_to_read(path));
    TRY_ASSIGN(const SqlRows result, run_user_sql(*store, sql, max_rows, Deadline::max()));
    return to_answer(result);
  } catch (const std::bad_alloc&) {
    return invalid("the query needs more than {} MiB. Narrow it.", kMaxChildMemory >> 20U);
  }
}

Result<SqlAnswer> read_answer(ProgramResult child) {
  std::string& output = child.output;
  if (child.exit_code >= kFirstErrorCode && child.exit_code <= kLastErrorCode)
    return Error{static_cast<ErrorKind>(child.exit_code - kFirstErrorCode), std::move(output)};
  const std::vector<std::string_view> lines = split(output, '\n');
  const auto count = child.exit_code == 0 && lines.size() == 4 ? parse_int(lines[2]) : std::nullopt;
  if (!count) {
    return fail(ErrorKind::Internal, "the process that ran the query ended with code {}: {}",
                child.exit_code, quote(output));
  }
  SqlAnswer answer{std::string(lines[0]), "", *count, lines[1] == "1"};
  output.erase(0, output.size() - lines[3].size());
  answer.rows_json = std::move(output);
  return answer;
}

}  // namespace

Result<SqlAnswer> run_sql_in_child(Store& store, const std::string& sql, std::int64_t max_rows,
                                   Deadline deadline) {
  if (sql.size() > kMaxStatementBytes) return invalid("a statement must be under 128 KiB.");
  TRY_ASSIGN(const FileDescriptor copy, copy_if_in_memory(store, deadline));
  std::error_code ignored;
  const std::string path =
      copy ? fmt::format("{}/fd/{}", std::filesystem::canonical("/proc/self", ignored).string(),
                         copy.get())
           : store.path();
  auto child = run_to_end({"/proc/self/exe", kSqlProcessCommand, copy ? "copy" : "file", path,
                           std::to_string(max_rows), sql},
                          deadline, 2 * kMaxRowsJson);
  if (child) return read_answer(*std::move(child));
  if (child.error().kind != ErrorKind::Timeout) return child.error();
  return fail(ErrorKind::Timeout,
              "the query took longer than its timeout. Narrow it, or raise the timeout.");
}

Result<int> answer_sql_for_parent(const std::vector<std::string>& words) {
  const auto max_rows = words.size() == 4 ? parse_int(words[2]) : std::nullopt;
  if (!max_rows) return invalid("usage: rayscope {} file|copy PATH ROWS SQL", kSqlProcessCommand);
  silence_log();
  exit_with_parent();
  const rlimit memory{kMaxChildMemory, kMaxChildMemory};
  setrlimit(RLIMIT_DATA, &memory);  // fails if the limit is lower already
  const Result<SqlAnswer> answer = run_here(words[0] == "copy", words[1], words[3], *max_rows);
  if (!answer) {
    std::cout << answer.error().message << std::flush;
    return kFirstErrorCode + static_cast<int>(answer.error().kind);
  }
  std::cout << answer->columns_json << '\n'
            << answer->truncated << '\n'
            << answer->row_count << '\n'
            << answer->rows_json << std::flush;
  return std::cout ? 0 : 1;
}

std::vector<std::string> names_of_sql_views() {
  return sql_view_names();
}

}  // namespace rayscope
