#include "state/libraries/library_sources.h"

#include "base/text.h"
#include "ray/nodes/metrics_page.h"
#include "state/libraries/served_files.h"
#include "store/file/store_file.h"
#include "store/store.h"

namespace rayscope {
namespace {

// The first call to a node may bring half a million series.
constexpr Millis kLibraryCallTime = 60s;
constexpr Millis kRoundKept = 1s;
constexpr std::size_t kReadingsPerWrite = 2000;
constexpr auto kPlausibleScrape = 500ms;

}  // namespace

// Stores the readings of one poll of one node as they arrive.
class LibrarySources::MetricIntake {
 public:
  MetricIntake(LibraryStore& store, const NodeInfo& node, const NodeState& state)
      : store_(store), batch_{.node_id = node.id, .previous_poll_ms = state.polled_ms} {}

  void set_incarnation(std::string incarnation) { batch_.incarnation = std::move(incarnation); }

  void read_line(std::string_view line) {
    // Ages count from when the agent wrote them, and a long answer waits for the store meanwhile.
    if (readings_.empty()) batch_.polled_ms = unix_ms();
    reader_.read_line(line);
    if (readings_.size() >= kReadingsPerWrite) flush();
  }

  Status finish() {
    reader_.finish();
    flush();
    return status_;
  }

  bool has_gauges() const { return has_gauges_; }
  bool has_counts() const { return has_counts_; }
  const std::map<std::string, std::int64_t>& refused_points() const {
    return reader_.refused_points();
  }

 private:
  void flush() {
    for (const MetricReading& reading : readings_)
      (reading.kind == MetricKind::Gauge ? has_gauges_ : has_counts_) = true;
    batch_.readings = readings_;
    if (status_) status_ = store_.add_metrics(batch_);
    readings_.clear();
  }

  LibraryStore& store_;
  MetricBatch batch_;
  std::vector<MetricReading> readings_;
  MetricTextReader reader_{
      [this](MetricReading reading) { readings_.push_back(std::move(reading)); }};
  Status status_;
  bool has_gauges_ = false;
  bool has_counts_ = false;
};

LibrarySources::LibrarySources(Store& store, std::shared_ptr<const GcsClient> gcs,
                               std::string session_name, const DecodeContext& decoding,
                               LibraryStore::RefreshInputs refresh_inputs)
    : store_(store),
      gcs_(std::move(gcs)),
      session_name_(std::move(session_name)),
      scrapes_are_harmless_(decoding.dialect.scrapes_are_harmless),
      refresh_inputs_(std::move(refresh_inputs)),
      library_store_(store, decoding, refresh_inputs_),
      agents_(gcs_) {}

Result<Notes> LibrarySources::refresh(Resource resource, const std::vector<NodeInfo>& nodes,
                                      Demand demand, Deadline deadline) {
  if (resource == Resource::Metrics) metrics_were_asked_for_ = true;
  if (!is_good_enough(demand)) {
    const MutexLock lock(round_mutex_);
    if (!is_good_enough(demand)) TRY(run_round(nodes, demand, deadline));
  }
  return notes_for(resource, demand);
}

Result<bool> LibrarySources::follow(const std::vector<NodeInfo>& nodes, Deadline deadline) {
  is_followed_ = true;
  const MutexLock round_lock(round_mutex_);
  TRY(run_round(nodes, Demand::Routine, deadline));
  const MutexLock lock(mutex_);
  return !round_.in_use.empty();
}

bool LibrarySources::is_good_enough(Demand demand) {
  const MutexLock lock(mutex_);
  if (!round_.began || (metrics_were_asked_for_ && !round_.has_all_metrics)) return false;
  const bool waits_to_be_asked =
      !with_rays_agent_.empty() && !scrapes_are_harmless_ && demand != Demand::Routine;
  if (waits_to_be_asked && !round_was_asked_for_) return false;
  return Clock::now() < round_.ended + kRoundKept ||
         (is_followed_ && demand != Demand::Fresh && !waits_to_be_asked);
}

Status LibrarySources::run_round(const std::vector<NodeInfo>& nodes, Demand demand,
                                 Deadline deadline) {
  Round round{.began = Clock::now(), .has_all_metrics = metrics_were_asked_for_};
  if (const auto first = std::ranges::min_element(nodes, {}, &NodeInfo::start_time_ms);
      first != nodes.end())
    head_zone_ = LogZone().matched_to_session(session_name_, first->start_time_ms);
  std::vector<NodeInfo> alive = nodes;
  std::erase_if(alive, [](const NodeInfo& node) { return !node.alive; });
  std::set<std::string> ids;
  for (const NodeInfo& node : alive) ids.insert(node.id);
  agents_.keep_only(ids);
  if (!is_followed_) refresh_inputs_({Resource::Actors});
  TRY_ASSIGN(round.in_use, library_store_.libraries_in_use());
  round_was_asked_for_ = demand != Demand::Routine;
  // Without a server, nothing has followed the runs and datasets that have ended.
  reads_rays_agents_ =
      !round.in_use.empty() || metrics_were_asked_for_ || (round_was_asked_for_ && !is_followed_);
  for (const NodePoll::Outcome& outcome : poll_until(poll_, alive, deadline)) {
    if (!outcome.left_out)
      round.failures.push_back(fmt::format("the agent of {} did not answer in full ({})",
                                           describe_node(outcome.node),
                                           outcome.left_out.error().message));
  }
  // A recorded cluster whose nodes have all gone keeps its rows as they were last seen.
  if (!alive.empty()) TRY(library_store_.update_rows(nodes, round.failures.empty()));
  const MutexLock lock(mutex_);
  const auto has_departed = [&](const auto& entry) { return !ids.contains(entry.first); };
  std::erase_if(nodes_, has_departed);
  std::erase_if(refused_families_, has_departed);
  std::erase_if(with_rays_agent_, [&](const std::string& id) { return !ids.contains(id); });
  round.ended = Clock::now();
  round_ = std::move(round);
  return {};
}

Result<std::int64_t> LibrarySources::ask(const NodeInfo& node, const NodePoll::OnReply&) {
  std::shared_ptr<NodeState> state;
  {
    const MutexLock lock(mutex_);
    state = nodes_.try_emplace(node.id, std::make_shared<NodeState>()).first->second;
  }
  if (!state->reader) {
    const Status asked = agents_.call<void>(
        node.id, after(kLibraryCallTime),
        [&](const RpcChannel& agent) { return ask_native_agent(node, *state, agent); });
    if (asked) return 0;
    if (asked.error().kind != ErrorKind::Unsupported) return asked.error();
    state->reader = std::make_unique<LibraryReader>();
    const MutexLock lock(mutex_);
    with_rays_agent_.insert(node.id);
  }
  if (reads_rays_agents_) TRY(ask_rays_agent(node, *state));
  return 0;
}

Status LibrarySources::ask_native_agent(const NodeInfo& node, NodeState& state,
                                        const RpcChannel& agent) {
  const std::int64_t began_ms = unix_ms();
  const bool wants_all = is_followed_ || metrics_were_asked_for_;
  if (wants_all && !state.has_all_metrics) state.cursor.metrics = 0;
  MetricIntake intake(library_store_, node, state);
  LibraryCursor next;
  std::string problem;
  TRY(library_changes_from_agent(agent, state.cursor, !wants_all, after(kLibraryCallTime),
                                 [&](const LibraryChanges& changes) -> Status {
                                   if (changes.next)
                                     intake.set_incarnation((next = *changes.next).incarnation);
                                   problem += changes.problem;
                                   for (const std::string_view line : split(changes.metrics, '\n'))
                                     intake.read_line(line);
                                   if (changes.records.empty()) return {};
                                   TRY_ASSIGN(const Json records, parse_json(changes.records));
                                   for (const auto& entry : members(records))
                                     library_store_.add_record(node, entry.key(), entry.value());
                                   return {};
                                 }));
  TRY(intake.finish());
  if (state.has_had_counts && next.incarnation != state.cursor.incarnation)
    TRY(store_.change(
        [](Connection& connection, TaskWriter&) { add_to_fact(connection, kMetricGapsFact, 1); }));
  state.cursor = next;
  state.has_all_metrics = wants_all;
  state.has_had_counts |= intake.has_counts();
  state.polled_ms = began_ms;
  library_store_.note_metrics_read(node.id, began_ms);
  {
    const MutexLock lock(mutex_);
    for (const auto& [family, points] : intake.refused_points())
      refused_families_[node.id].insert(family);
  }
  if (!problem.empty()) return Error{ErrorKind::Internal, valid_utf8(problem)};
  library_store_.note_files_read(node.id, began_ms);
  return {};
}

Status LibrarySources::ask_rays_agent(const NodeInfo& node, NodeState& state) {
  const Deadline deadline = after(kLibraryCallTime);
  const auto began = Clock::now();
  const std::int64_t began_ms = unix_ms();
  if (began < state.scrape_again && !round_was_asked_for_) return {};
  TRY_ASSIGN(const auto logs, LogClient::connect(*gcs_, node.id, deadline));
  ServedFiles files(*logs, deadline);
  Status read = state.reader->read(files, head_zone_);
  const RecordBook& records = state.reader->records();
  records.visit_changed(std::exchange(state.cursor.records, records.version()),
                        [&](const std::string& key, const Json& record) {
                          library_store_.add_record(node, key, record);
                        });
  if (read) library_store_.note_files_read(node.id, began_ms);

  if (scrapes_are_harmless_ || round_was_asked_for_) {
    MetricIntake intake(library_store_, node, state);
    TRY(read_metrics_page(node, gcs_->credentials(), deadline,
                          [&](std::string_view line) { intake.read_line(line); }));
    TRY(intake.finish());
    state.polled_ms = began_ms;
    // Another scraper may just have taken the gauges.
    if (intake.has_gauges()) library_store_.note_metrics_read(node.id, began_ms);
  }
  state.scrape_again = after(
      std::max<Clock::duration>(Millis(kReportIntervalMs) / 2,
                                state.scrapes.rest_after(Clock::now() - began, kPlausibleScrape)));
  return read;
}

Notes LibrarySources::notes_for(Resource resource, Demand demand) {
  const MutexLock lock(mutex_);
  Notes notes{.age_ms = to_ms(Clock::now() - round_.began.value_or(Clock::now()))};
  const std::optional<Library> library = library_of(resource);
  const std::string plural = replace_all(spec_of(resource).name, "_", " ");
  if (!with_rays_agent_.empty() && library == Library::Tune) {
    notes.warnings.push_back(
        fmt::format("{} of the nodes run Ray's own agent, which does not serve Tune's files. "
                    "Trials whose driver is "
                    "on one of them are missing. `rayscope run` starts ours.",
                    with_rays_agent_.size()));
  }
  if (library && !round_.in_use.contains(*library)) return notes;
  for (const std::string& failure : round_.failures)
    notes.unreachable.push_back(
        fmt::format("{}, so the {} may be missing or old.", failure, plural));
  if (!with_rays_agent_.empty() && library != Library::Tune) {
    const bool is_unread = !scrapes_are_harmless_ && demand == Demand::Routine;
    (is_unread ? notes.unreachable : notes.warnings)
        .push_back(fmt::format(
            "{} of the nodes run Ray's own agent, which {}. `rayscope run` starts ours.",
            with_rays_agent_.size(),
            scrapes_are_harmless_
                ? "forgets a gauge that is not set again, so some figures may be missing"
                : "shows a gauge to only one scrape, so its metrics are read only on request"));
  }
  std::set<std::string> refused;
  for (const auto& [node_id, families] : refused_families_) {
    std::ranges::copy_if(
        families, std::inserter(refused, refused.end()), [&](const std::string& family) {
          return !library || (is_fact_metric(family) && library_of_metric(family) == library);
        });
  }
  if (!refused.empty()) {
    notes.lost["metric_series_cap"] = std::ssize(refused);
    notes.warnings.push_back(
        fmt::format("An agent has refused series of {} metrics, such as {}, so {} may be missing. "
                    "See RAYSCOPE_METRICS_MAX_SERIES.",
                    refused.size(), *refused.begin(), plural));
  }
  return notes;
}

}  // namespace rayscope
