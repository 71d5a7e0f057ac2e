#include "libraries/library_reader.h"

#include "libraries/serve/serve_logs.h"
#include "libraries/train/train_logs.h"

namespace rayscope {

Status LibraryReader::read(SessionFiles& files, const LogZone& node_zone) {
  using enum SessionFolder;
  constexpr std::int64_t kOfControllers = 8 << 20;
  constexpr std::int64_t kOfRanks = 512 << 10;
  constexpr std::int64_t kOfReplicas = 128 << 10;
  // What the last read added has been sent by now.
  records_.trim();
  const auto into_records = [this](void (*read)(std::string_view, RecordBook&)) {
    return [=, this](const SessionFile&, std::string_view lines) { read(lines, records_); };
  };
  const auto zone_of = [&](const SessionFile& file, std::string_view lines) {
    return node_zone.matched_to_log(lines, file.modified_ns / 1'000'000);
  };
  for (const Status& status :
       {tails_.read_new(files, {DataLogs, "ray-data.log", kOfControllers, true},
                        [&](const SessionFile& file, std::string_view lines) {
                          data_.read(lines, zone_of(file, lines), records_);
                        }),
        tails_.read_new(files, {ServeLogs, "controller_*.log", kOfControllers, true},
                        [&](const SessionFile& file, std::string_view lines) {
                          read_serve_controller_log(lines, zone_of(file, lines), records_);
                        }),
        tails_.read_new(files, {TrainLogs, "ray-train-app-controller-*.log", kOfControllers, true},
                        into_records(read_train_controller_log)),
        tails_.read_new(files, {TrainLogs, "ray-train-app-worker-*.log", kOfRanks},
                        into_records(read_rank_log)),
        tails_.read_new(files, {ServeLogs, "replica_*.log", kOfReplicas},
                        [this](const SessionFile& file, std::string_view lines) {
                          read_replica_log(file.name, lines, records_);
                        }),
        tune_.read(files, tails_, records_)})
    TRY(status);
  return {};
}

}  // namespace rayscope
