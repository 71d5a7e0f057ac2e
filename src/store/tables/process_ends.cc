#include "store/tables/process_ends.h"

#include "store/connection.h"

namespace rayscope {
namespace {

constexpr const char* kEndProcesses =
    "UPDATE process_rows SET live = 0, state = 'DEAD', end_time_ms = sampled_ms, digest = 0 "
    "WHERE live = 1 AND ";

}  // namespace

void end_unreported_processes(Connection& connection, const std::string& node_id,
                              std::int64_t sampled_ms) {
  SQLite::Statement& end =
      connection.prepared(std::string(kEndProcesses) + "node_id = ? AND sampled_ms < ?");
  SQLite::bind(end, node_id, sampled_ms);
  end.exec();
}

Status end_processes_of_dead_nodes(Store& store) {
  return store.change([](Connection& connection, TaskWriter&) {
    connection.execute(std::string(kEndProcesses) +
                       "node_id NOT IN (SELECT node_id FROM node_rows WHERE live)");
  });
}

}  // namespace rayscope
