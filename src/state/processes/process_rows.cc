#include "state/processes/process_rows.h"

#include "store/tables/process_ends.h"

namespace rayscope {
namespace {

constexpr std::array<std::string_view, 4> kOwnerColumns = {"worker_id", "actor_id", "class_name",
                                                           "job_id"};
constexpr std::array<std::string_view, 5> kPeakColumns = {
    "peak_cpu_percent", "peak_memory", "peak_threads", "peak_open_files", "peak_gpu_memory"};

Value& cell(Row& row, std::string_view column) {
  const ResourceSpec& spec = spec_of(Resource::Processes);
  return row[spec.index_of(spec.column(column))];
}

std::int64_t number_in(Row& row, std::string_view column) {
  return integer_in(cell(row, column)).value_or(0);
}

void add_role(Row& row, const WorkerRole& role) {
  cell(row, "kind") = role.is_driver ? "DRIVER" : "WORKER";
  for (const auto& [column, text] : {std::pair("worker_id", role.worker_id),
                                     {"actor_id", role.actor_id},
                                     {"class_name", role.class_name},
                                     {"job_id", role.job_id}}) {
    if (!text.empty()) cell(row, column) = text;
  }
}

// An agent that restarts forgets the peaks, and a worker between tasks shows no job.
void keep_what_was_known(Row& row, const Record& stored) {
  for (const std::string_view column : kPeakColumns)
    cell(row, column) = std::max(cell(row, column), stored.value(column));
  for (const std::string_view column : kOwnerColumns) cell(row, column) = stored.value(column);
}

void give_children_their_owners(std::vector<Row>& rows) {
  std::multimap<std::int64_t, Row*> by_pid;
  for (Row& row : rows) by_pid.emplace(number_in(row, "pid"), &row);
  for (Row& child : rows) {
    const auto [first, last] = by_pid.equal_range(number_in(child, "root_pid"));
    for (auto root = first; root != last; ++root) {
      if (number_in(*root->second, "start_time_ms") > number_in(child, "start_time_ms") + 100)
        continue;
      for (const std::string_view column : kOwnerColumns)
        cell(child, column) = cell(*root->second, column);
    }
  }
}

}  // namespace

Status store_processes(Store& store, const std::string& node_id, std::vector<Row> rows,
                       const WorkerRoles& roles, const DecodeContext& decoding) {
  const auto began = Clock::now();
  const ResourceSpec& spec = spec_of(Resource::Processes);
  std::vector<std::string_view> columns = {"process_id"};
  columns.insert(columns.end(), kOwnerColumns.begin(), kOwnerColumns.end());
  columns.insert(columns.end(), kPeakColumns.begin(), kPeakColumns.end());
  Selection reported{&spec, {{&spec.column("process_id")}}};
  for (Row& row : rows) reported.filters[0].values.push_back(cell(row, "process_id"));
  std::map<std::string, Record, std::less<>> stored;
  TRY(store.read(after(30s), [&](Reader& reader) {
    for (Record& row : records(reader, reported, columns))
      stored.emplace(row.text("process_id"), std::move(row));
  }));

  std::int64_t sampled_ms = 0;
  for (Row& row : rows) {
    cell(row, "node_id") = node_id;
    if (const auto known = stored.find(text_in(cell(row, "process_id"))); known != stored.end())
      keep_what_was_known(row, known->second);
    if (const WorkerRole* role =
            roles.find(node_id, number_in(row, "pid"), number_in(row, "start_time_ms"),
                       number_in(row, "end_time_ms")))
      add_role(row, *role);
    if (Value& command = cell(row, "command"); command != Value())
      command = decoding.mask(text_in(command));
    sampled_ms = std::max(sampled_ms, number_in(row, "sampled_ms"));
  }
  give_children_their_owners(rows);
  return store.change([&](Connection& connection, TaskWriter&) {
    write_rows(connection, {Resource::Processes, rows, node_id, began}, store.keeps_history());
    end_unreported_processes(connection, node_id, sampled_ms);
  });
}

}  // namespace rayscope
