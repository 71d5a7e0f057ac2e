#include "cli/parquet/parquet_folder.h"

#include <csignal>
#include <filesystem>

#include "base/text.h"

namespace rayscope {
namespace {

constexpr std::size_t kBytesPerBatch = 4U << 20U;
constexpr std::size_t kLongestReply = 1U << 20U;
constexpr auto kWritersPatience = 5min;

// The first line keeps a file in the user's working folder from being imported.
constexpr const char* kStartWriter = R"(import sys; sys.path[:] = filter(None, sys.path)
try: from rayscope._parquet import main
except ImportError: sys.exit(f"the rayscope package is not installed in {sys.executable}")
main(sys.argv[1]))";

// pip puts the binary beside the Python that it installs the package for, except with --user.
Result<std::string> find_python() {
  std::error_code error;
  const std::filesystem::path beside =
      std::filesystem::read_symlink("/proc/self/exe", error).replace_filename("python3");
  if (!error && access(beside.c_str(), X_OK) == 0) return beside.string();
  if (auto found = find_program("python3")) return *std::move(found);
  return invalid("Parquet is written by Python with pyarrow, and there is no python3 in PATH.");
}

}  // namespace

Result<std::unique_ptr<ParquetFolder>> ParquetFolder::open(const std::string& path) {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));  // the writer may end before it has read all
  TRY_ASSIGN(std::string python, find_python());
  TRY_ASSIGN(auto writer, ChildProcess::start({std::move(python), "-c", kStartWriter, path}));
  auto folder = std::make_unique<ParquetFolder>(std::move(writer));
  TRY(folder->read_reply());
  return folder;
}

ParquetFolder::~ParquetFolder() {
  writer_->close_input();
  writer_->exit_code(after(30s));
}

Result<std::optional<std::string>> ParquetFolder::begin_run(std::string_view name,
                                                            std::string_view version) {
  rows_.clear();
  TRY_ASSIGN(const Json reply, ask({{"run", name}, {"version", version}}));
  const Json& scratch = member(reply, "scratch");
  return scratch.is_string() ? std::optional<std::string>(text_of(scratch)) : std::nullopt;
}

Status ParquetFolder::begin_table(std::string_view name, std::vector<ParquetColumn> columns) {
  columns_ = std::move(columns);
  JsonWriter out;
  write_parquet_schema(out.begin_object().key("table").text(name).key("columns"), columns_);
  return send(out.end_object().take() + '\n');
}

Status ParquetFolder::add_row(const Row& row) {
  write_parquet_row(row_json_, columns_, row);
  rows_.append(row_json_.take()).push_back('\n');
  return rows_.size() < kBytesPerBatch ? Status() : send_rows();
}

Status ParquetFolder::commit_run() {
  TRY(ask({{"commit", true}}));
  return {};
}

Status ParquetFolder::send_rows() {
  if (rows_.empty()) return {};
  TRY(send(to_json({{"bytes", rows_.size()}}) + '\n'));
  TRY(send(rows_));
  rows_.clear();
  return {};
}

Status ParquetFolder::send(std::string_view bytes) {
  const Status sent = writer_->write(bytes, after(kWritersPatience));
  if (sent) return {};
  is_broken_ = true;
  if (sent.error().kind != ErrorKind::Timeout) TRY(read_reply());  // which says why it ended
  return fail(sent.error().kind, "cannot write Parquet: {}.", sent.error().message);
}

Result<Json> ParquetFolder::ask(const Json& request) {
  TRY(send(to_json(request) + '\n'));
  return read_reply();
}

// Python's warnings and tracebacks come the same way as replies.
Result<Json> ParquetFolder::read_reply() {
  const auto broken = [&](std::string_view why) {
    is_broken_ = true;
    return invalid("cannot write Parquet: {}.", why);
  };
  const Deadline deadline = after(kWritersPatience);
  std::string last_words = "its writer was killed";
  while (unread_.size() < kLongestReply) {
    const std::size_t end = unread_.find('\n');
    if (end == std::string::npos) {
      const Result<std::string> more = writer_->read_some(deadline);
      if (!more) return broken(more.error().message);
      if (more->empty()) break;
      unread_ += *more;
      continue;
    }
    std::string line = unread_.substr(0, end);
    unread_.erase(0, end + 1);
    if (Result<Json> reply = parse_json(line); reply && reply->is_object()) return reply;
    if (!trim(line).empty()) last_words = std::move(line);
  }
  return broken(last_words);
}

}  // namespace rayscope
