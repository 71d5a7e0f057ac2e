#pragma once

#include "base/child_process.h"
#include "base/json.h"
#include "cli/parquet/parquet_columns.h"
#include "state/query/view_export.h"

namespace rayscope {

// A folder of Parquet tables, partitioned by run. A Python process writes it, with pyarrow;
// python/rayscope/_parquet/__init__.py describes what the two say to each other.
class ParquetFolder final : public ViewSink {
 public:
  // Fails if pyarrow is missing, or another export is writing to the folder.
  static Result<std::unique_ptr<ParquetFolder>> open(const std::string& path);
  explicit ParquetFolder(std::unique_ptr<ChildProcess> writer) : writer_(std::move(writer)) {}
  // Discards a run that was not committed.
  ~ParquetFolder() override;

  // Returns a folder for scratch files, which lasts as long as this run is being written. Returns
  // nothing if this version of the run is there already. Discards a run that was not committed.
  Result<std::optional<std::string>> begin_run(std::string_view name, std::string_view version);
  Status begin_table(std::string_view name, std::vector<ParquetColumn> columns);
  Status begin_view(std::string_view name, std::span<const Column> columns) override {
    return begin_table(name, parquet_columns(columns));
  }
  Status add_row(const Row& row) override;
  Status end_view() override { return send_rows(); }
  // Puts the run's files in their places.
  Status commit_run();

  // Whether the writer has failed, so that no other run can be written either.
  bool is_broken() const { return is_broken_; }

 private:
  Status send_rows();
  Status send(std::string_view bytes);
  Result<Json> ask(const Json& request);
  Result<Json> read_reply();

  std::unique_ptr<ChildProcess> writer_;
  std::vector<ParquetColumn> columns_;
  JsonWriter row_json_;
  std::string rows_;    // not yet sent
  std::string unread_;  // of the writer's output
  bool is_broken_ = false;
};

}  // namespace rayscope
