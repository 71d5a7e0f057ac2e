#include "ray/gcs/driver_ends.h"

#include <algorithm>
#include <csignal>

#include "base/text.h"
#include "model/short_id.h"
#include "ray/gcs/table_reads.h"
#include "ray/tables.pb.h"

namespace rayscope {
namespace {

namespace rpc = ray::rpc;

// With more drivers than this, reading the whole worker table is cheaper than reading each one.
constexpr std::size_t kMostReadSingly = 50;

// python/rayscope/_native/driver_exit.py leaves a note under this key and a job's id, if the driver
// fails and yet disconnects in order. It is the exit code, or "raised".
constexpr std::string_view kNoteSpace = "rayscope";
constexpr std::string_view kNotePrefix = "driver-end:";

using Drivers = std::map<std::string, std::optional<rpc::WorkerTableData>>;  // by worker id

Status read_drivers(const GcsClient& gcs, std::string_view id, Deadline deadline,
                    Drivers& drivers) {
  TRY_ASSIGN(const TableEntries table, read_entries(gcs, Resource::Workers, id, deadline));
  for (const TableEntry& entry : table.entries) {
    const auto driver = drivers.find(to_hex(entry.id));
    if (driver != drivers.end())
      driver->second.emplace().ParseFromArray(entry.bytes.data(),
                                              static_cast<int>(entry.bytes.size()));
  }
  return {};
}

DriverEnd end_in_note(std::string_view note) {
  const std::optional<std::int64_t> code = parse_int(note);
  if (!code) return {"DRIVER_RAISED", "Its driver raised an exception."};
  return {"DRIVER_EXITED",
          fmt::format("Its driver exited with code {}{}.", *code,
                      *code == SIGTERM ? ", which is how Ray answers SIGTERM" : ""),
          code};
}

DriverEnd end_of(const rpc::WorkerTableData& driver, const DecodeContext& decoding) {
  if (driver.exit_type() != rpc::INTENDED_USER_EXIT &&
      driver.exit_type() != rpc::INTENDED_SYSTEM_EXIT)
    return {"DRIVER_DIED", "Its driver was killed or crashed without shutting Ray down."};
  // Ray's hook for uncaught exceptions stores the traceback here, but not the exception's type.
  const auto frames = driver.worker_info().find("exception");
  if (frames == driver.worker_info().end()) return {};
  return {"DRIVER_RAISED", "Its driver raised an exception.\n" + decoding.mask(frames->second)};
}

}  // namespace

Status DriverEnds::learn(const GcsClient& gcs, const DecodeContext& decoding,
                         std::span<const std::string> job_ids, Deadline deadline) {
  Drivers drivers;
  for (const std::string& job_id : job_ids) {
    if (!known_.contains(job_id)) drivers[driver_worker_id(job_id)];
  }
  if (drivers.empty()) return {};
  TRY_ASSIGN(const auto notes, gcs.kv_scan(kNoteSpace, kNotePrefix, deadline));
  for (const auto& [key, note] : notes) {
    const std::string job_id = key.substr(kNotePrefix.size());
    if (drivers.erase(driver_worker_id(job_id)) > 0) known_[job_id] = end_in_note(note);
  }
  if (drivers.size() > kMostReadSingly) {
    TRY(read_drivers(gcs, "", deadline, drivers));
  } else {
    for (const auto& [id, driver] : drivers)
      TRY(read_drivers(gcs, from_hex(id).value_or(""), deadline, drivers));
  }
  std::optional<std::vector<NodeInfo>> nodes;
  for (const auto& [id, driver] : drivers) {
    const std::string job_id = id.substr(0, spec_of(Resource::Jobs).id_length);
    if (!driver || !driver->is_alive()) {
      known_[job_id] = driver ? end_of(*driver, decoding) : DriverEnd();
      continue;
    }
    // The job has ended but its driver reads as alive. Only the raylet reports a driver's exit, so
    // either that report is still on its way, or the raylet has died.
    if (!nodes) {
      TRY_ASSIGN(const TableEntries table, read_entries(gcs, Resource::Nodes, "", deadline));
      nodes = decode_nodes(table.entries);
    }
    const auto node =
        std::ranges::find(*nodes, to_hex(driver->worker_address().node_id()), &NodeInfo::id);
    if (node == nodes->end() || !node->alive)
      known_[job_id] = {"NODE_DIED", "Its driver was lost with its node."};
  }
  return {};
}

DriverEnd DriverEnds::of(const std::string& job_id) const {
  const auto found = known_.find(job_id);
  return found != known_.end() ? found->second : DriverEnd();
}

}  // namespace rayscope
