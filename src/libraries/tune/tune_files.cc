#include "libraries/tune/tune_files.h"

#include <re2/re2.h>

#include <set>

#include "base/counters.h"
#include "base/text.h"
#include "libraries/report_history.h"

namespace rayscope {
namespace {

constexpr std::int64_t kMaxStateBytes = 128 << 20;
constexpr std::int64_t kMaxErrorBytes = 64 << 10;
constexpr std::int64_t kResultBytes = 128 << 10;
constexpr std::size_t kMaxObjectBytes = 8 << 10;
constexpr std::int64_t kFarFutureSeconds = 100'000'000'000;
// A worker enters its trial's folder a moment after making it.
constexpr int kSearchesPerChange = 3;

LossCounter oversized_states("tune_state_too_large",
                             "Snapshots of a Tune experiment that were too large to read.");

std::string parent_of(const std::string& path) {
  return path.substr(0, path.rfind('/'));
}

// Keeps the members that fit a record. Tune pickles those that JSON cannot hold.
boost::json::object readable_part(const Json& object,
                                  const std::set<std::string_view>& left_out = {}) {
  boost::json::object kept;
  std::size_t bytes = 0;
  for (const auto& entry : members(object)) {
    if (left_out.contains(entry.key())) continue;
    const bool is_pickle = member(entry.value(), "_type") == "CLOUDPICKLE_FALLBACK";
    const std::size_t size = is_pickle ? 0 : entry.key().size() + to_json(entry.value()).size();
    if (bytes + size > kMaxObjectBytes) continue;
    bytes += size;
    kept[entry.key()] = is_pickle ? Json("<object>")
                                  : (entry.value().is_object() ? Json(readable_part(entry.value()))
                                                               : entry.value());
  }
  return kept;
}

boost::json::object own_metrics(const Json& result) {
  static const std::set<std::string_view> kFilledByTune = {"checkpoint_dir_name",
                                                           "config",
                                                           "date",
                                                           "done",
                                                           "experiment_tag",
                                                           "hostname",
                                                           "iterations_since_restore",
                                                           "node_ip",
                                                           "pid",
                                                           "should_checkpoint",
                                                           "time_since_restore",
                                                           "time_this_iter_s",
                                                           "time_total_s",
                                                           "timestamp",
                                                           "training_iteration",
                                                           "trial_id"};
  boost::json::object metrics = readable_part(result, kFilledByTune);
  for (auto entry = metrics.begin(); entry != metrics.end();)
    entry = entry->key().starts_with("config/") ? metrics.erase(entry) : std::next(entry);
  return metrics;
}

void take_result(const Json& result, boost::json::object& trial) {
  const auto time = number_of(member(result, "timestamp"));
  const auto iterations = number_of(member(result, "training_iteration"));
  // A snapshot may be older than the last line of results.
  if (!iterations || std::pair(time, iterations) <
                         std::pair(number_of(trial["report_s"]), number_of(trial["iterations"])))
    return;
  trial["report_s"] = time.value_or(0);
  trial["iterations"] = *iterations;
  trial["total_s"] = member(result, "time_total_s");
  trial["pid"] = member(result, "pid");
  trial["ip"] = member(result, "node_ip");
  trial["metrics"] = own_metrics(result);
}

// The `metric` of the experiment's TuneConfig. Its `mode` is only in a pickle.
Json objective_in(std::string_view state) {
  static const RE2 kMetric(R"re("_metric": ("(?:[^"\\]|\\.){1,200}"))re");
  const std::size_t runner = state.rfind("\"runner_data\":");
  std::string quoted;
  if (runner == std::string_view::npos ||
      !RE2::PartialMatch({state.data() + runner, state.size() - runner}, kMetric, &quoted))
    return nullptr;
  Result<Json> name = parse_json(quoted);
  return name ? *std::move(name) : Json();
}

// Steps through the JSON texts inside a snapshot's "trial_data". A snapshot of thousands of trials
// would take many times its size if it were parsed whole.
std::optional<std::string_view> take_json_text(std::string_view& text) {
  const std::size_t opening = text.find_first_not_of("[], \n");
  if (opening == std::string_view::npos || !text.substr(opening).starts_with("\"{"))
    return std::nullopt;
  std::size_t closing = opening + 1;
  while (closing < text.size() && text[closing] != '"') closing += text[closing] == '\\' ? 2 : 1;
  if (closing >= text.size()) return std::nullopt;
  const std::string_view quoted = text.substr(opening, closing + 1 - opening);
  text.remove_prefix(closing + 1);
  return quoted;
}

Json parse_quoted_json(std::string_view quoted) {
  const Result<Json> text = parse_json(quoted);
  Result<Json> value = parse_json(text ? text_of(*text) : "");
  return value ? *std::move(value) : Json();
}

}  // namespace

Status TuneReader::read(SessionFiles& files, FileTails& tails, RecordBook& records) {
  find_workers(files, records);
  TRY(read_changed(files, "*/*/driver_artifacts/experiment_state-*.json", kMaxStateBytes,
                   [&](const std::string& name, std::string_view text) {
                     if (std::ssize(text) == kMaxStateBytes) oversized_states.add();
                     read_state(parent_of(name), text, records);
                   }));
  if (trial_in_folder_.empty()) return {};
  TRY(read_changed(files, "*/*/driver_artifacts/*/error.txt", kMaxErrorBytes,
                   [&](const std::string& name, std::string_view text) {
                     const auto trial = trial_in_folder_.find(parent_of(name));
                     // It is read again once a snapshot has the trial.
                     if (trial == trial_in_folder_.end())
                       return static_cast<void>(modified_ns_.erase(name));
                     const std::size_t last = text.rfind("Failure # ");
                     records.edit(std::string(kTrialRecord) + trial->second)["error"] = kept_error(
                         last == std::string_view::npos
                             ? text
                             : text.substr(std::min(text.size(), text.find('\n', last))));
                   }));
  return tails.read_new(
      files, {SessionFolder::Artifacts, "*/*/driver_artifacts/*/result.json", kResultBytes},
      [&](const SessionFile&, std::string_view lines) { read_results(lines, records); });
}

Status TuneReader::read_changed(
    SessionFiles& files, std::string_view glob, std::int64_t max_bytes,
    const std::function<void(const std::string&, std::string_view)>& take) {
  TRY_ASSIGN(const std::vector<SessionFile> found, files.list(SessionFolder::Artifacts, glob));
  for (const SessionFile& file : found) {
    const std::int64_t size = file.size.value_or(0);
    // A write may leave the time as it is, within one tick of the clock.
    const std::int64_t stamp = file.modified_ns + size;
    if (modified_ns_[file.name] == stamp) continue;
    const bool wants_end = file.name.ends_with(".txt") && size > max_bytes;
    TRY_ASSIGN(const std::string text,
               files.read(file, wants_end ? size - max_bytes : 0, std::min(size, max_bytes)));
    modified_ns_[file.name] = stamp;
    take(file.name, text);
  }
  return {};
}

void TuneReader::read_state(const std::string& folder, std::string_view text, RecordBook& records) {
  constexpr std::string_view kTrials = "\"trial_data\":";
  const std::size_t at = text.find(kTrials);
  text.remove_prefix(at == std::string_view::npos ? text.size() : at + kTrials.size());
  const std::string experiment = parent_of(folder);
  const Json objective = objective_in(text);
  while (true) {
    const auto quoted_state = take_json_text(text);
    const auto quoted_run = take_json_text(text);
    if (!quoted_state || !quoted_run) return;
    const std::uint64_t hash = stable_hash(*quoted_state) ^ stable_hash(*quoted_run);
    const Json state = parse_quoted_json(*quoted_state);
    const std::string id(text_of(member(state, "trial_id")));
    if (id.empty() || std::exchange(state_hashes_[id], hash) == hash) continue;
    const Json run = parse_quoted_json(*quoted_run);
    const std::string_view own_folder = text_of(member(state, "relative_logdir"));
    trial_in_folder_[fmt::format("{}/{}", folder, own_folder)] = id;
    const std::string_view custom_name = text_of(member(state, "custom_trial_name"));
    boost::json::object& trial = records.edit(std::string(kTrialRecord) + id);
    trial["name"] = custom_name.empty()
                        ? fmt::format("{}_{}", text_of(member(state, "trainable_name")), id)
                        : std::string(custom_name);
    trial["experiment"] = valid_utf8(experiment.substr(experiment.rfind('/') + 1));
    trial["experiment_folder"] = valid_utf8(experiment);
    trial["folder"] = own_folder;
    trial["objective"] = objective;
    trial["status"] = member(state, "status");
    trial["params"] = readable_part(member(state, "evaluated_params"));
    trial["config"] = readable_part(member(state, "config"));
    trial["failures"] = member(run, "num_failures");
    trial["start_s"] = member(run, "start_time");
    take_result(member(run, "last_result"), trial);
  }
}

void TuneReader::read_results(std::string_view lines, RecordBook& records) {
  for (const std::string_view line : split(lines, '\n')) {
    const Result<Json> result = parse_json(line);
    const std::string_view id = result ? text_of(member(*result, "trial_id")) : "";
    if (id.empty()) continue;
    boost::json::object& trial = records.edit(std::string(kTrialRecord).append(id));
    take_result(*result, trial);
    const auto iteration = integer_of(member(*result, "training_iteration"));
    const std::int64_t seconds = integer_of(member(*result, "timestamp")).value_or(0);
    if (iteration && seconds >= 0 && seconds < kFarFutureSeconds)
      add_to_history(trial, *iteration, seconds * 1000, own_metrics(*result));
  }
}

// Until a trial has reported, only its worker's current folder says which actor is its.
void TuneReader::find_workers(SessionFiles& files, RecordBook& records) {
  const auto parents = files.list(SessionFolder::Artifacts, "*/*/working_dirs/");
  for (const SessionFile& folder : parents ? *parents : std::vector<SessionFile>()) {
    if (std::exchange(modified_ns_[folder.name], folder.modified_ns) != folder.modified_ns)
      searches_left_ = kSearchesPerChange;
  }
  if (searches_left_ == 0) return;
  --searches_left_;
  for (const auto& [folder, pid] : files.working_folders()) {
    const std::vector<std::string_view> parts = split(folder, '/');
    if (parts.size() < 4 || parts[2] != "working_dirs") continue;
    const std::string key = std::string(kTrialWorkerRecord) + valid_utf8(parts[3]);
    if (member(records.get(key), "pid") != pid) records.edit(key)["pid"] = pid;
  }
}

}  // namespace rayscope
