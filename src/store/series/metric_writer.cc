#include "store/series/metric_writer.h"

#include <SQLiteCpp/VariadicBind.h>

#include "base/counters.h"
#include "base/text.h"
#include "store/connection.h"
#include "store/file/store_file.h"
#include "store/series/metric_columns.h"

namespace rayscope {
namespace {

// Each library has these caps to itself, and so have users, so that no flood pushes out another's
// series. Nor does the rest of a library's push out those that its rows are made from.
constexpr std::int64_t kMaxFactSeries = 100'000;
constexpr std::int64_t kMaxOtherSeries = 50'000;
// A series that changed more lately than this is not evicted for a new one.
constexpr std::int64_t kInUseMs = 5 * 60'000;
// After a longer pause between polls, it is not known when in that pause a count rose.
constexpr std::int64_t kLongPauseMs = 25'000;
constexpr std::array<std::string_view, 5> kLabelsOfEverySeries = {
    "Component", "NodeAddress", "SessionName", "Version", "WorkerId"};

LossCounter refused_readings(kRefusedMetricsFact,
                             "Readings of new metric series that found no room in the recording.");
LossCounter evicted_series(kEvictedMetricsFact,
                           "Metric series that were deleted to bound the recording.");

// `victims` selects the seq of each.
std::int64_t evict_series(Connection& connection, const std::string& victims) {
  connection.execute(fmt::format("DELETE FROM metric_series WHERE metric IN ({})", victims));
  const int deleted =
      connection.database().exec(fmt::format("DELETE FROM metric_rows WHERE seq IN ({})", victims));
  add_to_fact(connection, kEvictedMetricsFact, deleted);
  evicted_series.add(deleted);
  return deleted;
}

struct StoredSeries {
  std::int64_t seq = 0;
  double value = 0;
  double sum = 0;
  std::vector<double> buckets;
  std::int64_t reported_ms = 0;
  std::string subject;
};

bool has_started_again(const StoredSeries& stored, const MetricReading& reading) {
  return reading.kind != MetricKind::Gauge &&
         (reading.value < stored.value ||
          !std::ranges::equal(stored.buckets, reading.buckets, std::less_equal()));
}

class MetricWriter {
 public:
  MetricWriter(Connection& connection, const MetricBatch& batch)
      : connection_(connection), batch_(batch) {}

  MetricSubjects write() {
    for (const MetricReading& reading : batch_.readings) write(reading);
    for (const auto& [key, room] : rooms_) {
      if (room.refused == 0) continue;
      refused_readings.add(room.refused);
      add_to_fact(connection_, kRefusedMetricsFact, room.refused);
      if (key.second) add_to_fact(connection_, refused_facts_of(*key.first), room.refused);
    }
    return std::move(subjects_);
  }

 private:
  // The series that share one cap: those of a library or of users, and facts or not.
  using RoomKey = std::pair<std::optional<Library>, bool>;
  struct Room {
    std::int64_t left = 0;
    std::int64_t refused = 0;
    bool is_tight = false;  // a new series may have been refused or evicted before
    bool has_evicted = false;
  };

  static std::string owner_name(const RoomKey& key) {
    return std::string(key.first ? name_of(*key.first) : "user");
  }

  void write(const MetricReading& reading) {
    // A gauge outlasts its agent, because Ray sends some only once.
    const std::string scope =
        batch_.node_id + (reading.kind == MetricKind::Gauge ? "" : "/" + batch_.incarnation);
    const std::string key = fmt::format("{:016x}", stable_hash(reading.name + reading.labels));
    const RoomKey owner(library_of_metric(reading.name), is_fact_metric(reading.name));
    const std::int64_t time_ms = batch_.polled_ms - reading.age_ms;
    std::optional<StoredSeries> stored = find(scope, key);
    const bool is_reset = stored && has_started_again(*stored, reading);
    if (is_reset) set_aside(stored->seq, time_ms);

    MetricSample sample{.time_ms = time_ms, .value = reading.value};
    const bool is_new = !stored || is_reset;
    bool knows_increase = reading.kind != MetricKind::Gauge;
    if (is_new) {
      Room& room = room_of(owner);
      if (!take_place(owner, room)) return;
      knows_increase &= is_reset || (batch_.previous_poll_ms && !room.is_tight);
      stored = insert(scope, key, owner, reading, time_ms);
      stored->buckets.resize(reading.buckets.size());
      stored->reported_ms = batch_.previous_poll_ms.value_or(0);
    }
    const bool is_change = is_new || stored->value != reading.value;
    if (!is_change && !is_heartbeat_metric(reading.name)) return;
    if (owner.second) subjects_.emplace(*owner.first, stored->subject);
    update(*stored, reading, time_ms, is_change);
    if (!is_change) return;

    if (knows_increase) {
      sample.increase = reading.value - stored->value;
      sample.sum_increase = reading.sum - stored->sum;
      std::ranges::transform(reading.buckets, stored->buckets,
                             std::back_inserter(sample.bucket_increases), std::minus());
      const std::int64_t last_look_ms = batch_.previous_poll_ms.value_or(stored->reported_ms);
      if (last_look_ms < time_ms - kLongPauseMs) sample.span_ms = time_ms - last_look_ms;
    }
    append(stored->seq, sample, reading.kind);
  }

  std::optional<StoredSeries> find(const std::string& scope, const std::string& key) {
    SQLite::Statement& row = connection_.prepared(
        "SELECT seq, value, sum, buckets, reported_ms, subject FROM metric_rows "
        "WHERE scope = ? AND key = ?");
    SQLite::bind(row, scope, key);
    if (!row.executeStep()) return std::nullopt;
    StoredSeries stored{row.getColumn(0).getInt64(),  row.getColumn(1).getDouble(),
                        row.getColumn(2).getDouble(), numbers_in(row.getColumn(3).getText()),
                        row.getColumn(4).getInt64(),  row.getColumn(5).getString()};
    row.reset();
    return stored;
  }

  // What it has counted stays, as an ended series beside the new one.
  void set_aside(std::int64_t seq, std::int64_t time_ms) {
    SQLite::Statement& change = connection_.prepared(
        "UPDATE metric_rows SET key = key || '/' || seq, live = 0, end_time_ms = ? WHERE seq = ?");
    SQLite::bind(change, time_ms, seq);
    change.exec();
  }

  static std::string members_of(const RoomKey& key) {
    return fmt::format("metric_rows WHERE library = '{}' AND subject IS {}NULL", owner_name(key),
                       key.second ? "NOT " : "");
  }

  static std::int64_t cap_of(const RoomKey& key) {
    return key.second ? kMaxFactSeries : kMaxOtherSeries;
  }

  Room& room_of(const RoomKey& key) {
    const auto [entry, is_new] = rooms_.try_emplace(key);
    if (is_new) {
      entry->second.left =
          cap_of(key) - connection_.number("SELECT count(*) FROM " + members_of(key));
      entry->second.is_tight = entry->second.left <= cap_of(key) / 10;
    }
    return entry->second;
  }

  bool take_place(const RoomKey& key, Room& room) {
    if (room.left <= 0 && !std::exchange(room.has_evicted, true)) {
      const std::int64_t idle_ms = batch_.polled_ms - kInUseMs;
      // A dataset goes as a whole, and a live replica or rank keeps even a value that never
      // changes.
      std::string idle = fmt::format("(NOT live OR changed_ms < {})", idle_ms);
      if (key.second) idle = "NOT live";
      if (key.second && key.first == Library::Data) {
        idle = fmt::format(
            "subject IN (SELECT subject FROM {} GROUP BY subject HAVING max(reported_ms) < {} "
            "ORDER BY max(reported_ms) LIMIT 200)",
            members_of(key), idle_ms);
      }
      room.left += evict_series(
          connection_, fmt::format("SELECT seq FROM {} AND {} ORDER BY live, changed_ms LIMIT {}",
                                   members_of(key), idle, cap_of(key) / 10));
      room.is_tight = true;
    }
    room.left > 0 ? --room.left : ++room.refused;
    return room.refused == 0;
  }

  StoredSeries insert(const std::string& scope, const std::string& key, const RoomKey& owner,
                      const MetricReading& reading, std::int64_t time_ms) {
    MetricLabels labels = parse_labels(reading.labels);
    JsonWriter own_labels;
    own_labels.begin_object();
    for (auto& [name, value] : labels) {
      if (std::ranges::count(kLabelsOfEverySeries, name) == 0)
        own_labels.key(name).text(value = batch_.mask(value));
    }
    StoredSeries stored;
    if (owner.second) stored.subject = labels[std::string(subject_label_of(*owner.first))];
    SQLite::Statement& add = connection_.prepared(
        "INSERT INTO metric_rows (scope, key, digest, read_ns, metric_id, name, type, labels, "
        "library, node_id, worker_id, start_time_ms, bounds, subject, live) "
        "VALUES (?, ?, 0, 0, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1)");
    SQLite::bind(add, scope, key,
                 fmt::format("{:016x}", stable_hash(fmt::format("{}{}{}", scope, key, time_ms))),
                 reading.name, stored_kind(reading.kind), own_labels.end_object().take(),
                 owner_name(owner), batch_.node_id, labels["WorkerId"], time_ms);
    bind_value(add, 11, stored_numbers(reading.bounds));
    bind_value(add, 12, owner.second ? Value(stored.subject) : Value());
    add.exec();
    stored.seq = connection_.database().getLastInsertRowid();
    return stored;
  }

  void update(const StoredSeries& stored, const MetricReading& reading, std::int64_t time_ms,
              bool is_change) {
    SQLite::Statement& change = connection_.prepared(
        "UPDATE metric_rows SET value = ?1, reported_ms = ?2, changed_ms = iif(?3, ?2, "
        "changed_ms), "
        "sum = ?5, buckets = ?6 WHERE seq = ?4");
    SQLite::bind(change, reading.value, time_ms, int{is_change}, stored.seq);
    bind_value(change, 5, reading.kind == MetricKind::Histogram ? Value(reading.sum) : Value());
    bind_value(change, 6, stored_numbers(reading.buckets));
    change.exec();
  }

  void append(std::int64_t seq, const MetricSample& sample, MetricKind kind) {
    SQLite::Statement& add =
        connection_.prepared("INSERT INTO metric_series VALUES (?, ?, ?, ?, ?, ?, ?)");
    SQLite::bind(add, sample.time_ms, seq, *sample.value);
    bind_value(add, 4, sample.increase ? Value(*sample.increase) : Value());
    bind_value(add, 5, sample.span_ms > 0 ? Value(sample.span_ms) : Value());
    bind_value(
        add, 6,
        sample.increase && kind == MetricKind::Histogram ? Value(sample.sum_increase) : Value());
    bind_value(add, 7, stored_numbers(sample.bucket_increases));
    add.exec();
  }

  Connection& connection_;
  const MetricBatch& batch_;
  std::map<RoomKey, Room> rooms_;
  MetricSubjects subjects_;
};

}  // namespace

std::string refused_facts_of(Library library) {
  return fmt::format("{}_of_{}", kRefusedMetricsFact, to_lower(name_of(library)));
}

MetricSubjects write_metrics(Connection& connection, const MetricBatch& batch) {
  return MetricWriter(connection, batch).write();
}

std::vector<std::pair<std::string, std::string>> metric_reporters(Connection& connection) {
  // Steps through the index from worker to worker, as one of them may have 100,000 series.
  SQLite::Statement& next = connection.prepared(
      "SELECT worker_id, node_id FROM metric_rows WHERE live = 1 AND worker_id > ? "
      "ORDER BY worker_id LIMIT 1");
  std::vector<std::pair<std::string, std::string>> reporters;
  for (next.bind(1, ""); next.executeStep(); next.bind(1, reporters.back().first)) {
    reporters.emplace_back(next.getColumn(0).getString(), next.getColumn(1).getString());
    next.reset();
  }
  return reporters;
}

void end_metrics_of(Connection& connection, const std::string& worker_id, std::int64_t now_ms) {
  for (const char* sql :
       {"INSERT INTO metric_series (time_ms, metric) SELECT ?2, seq FROM metric_rows "
        "WHERE live = 1 AND worker_id = ?1 AND type = 'gauge'",
        "UPDATE metric_rows SET live = 0, end_time_ms = ?2 WHERE live = 1 AND worker_id = ?1"}) {
    SQLite::Statement& change = connection.prepared(sql);
    SQLite::bind(change, worker_id, now_ms);
    change.exec();
  }
}

bool trim_metrics(Connection& connection, std::int64_t max_series) {
  const std::int64_t count = connection.number("SELECT count(*) FROM metric_rows");
  return count > max_series &&
         evict_series(
             connection,
             fmt::format("SELECT seq FROM metric_rows ORDER BY live AND subject IS NOT NULL, "
                         "reported_ms LIMIT {}",
                         count - max_series * 9 / 10)) > 0;
}

}  // namespace rayscope
