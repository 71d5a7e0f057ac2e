// Read in place, as generated code would copy every id and text twice.

#include "ray/tasks/pushed_tasks.h"

#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "ray/events.pb.h"
#include "ray/ids.h"
#include "ray/tasks/pushed_definitions.h"
#include "ray/tasks/task_decoding.h"
#include "ray/wire_reader.h"

namespace rayscope {
namespace {

namespace rpc = ray::rpc;
using rpc::events::RayEvent;
using rpc::events::RayEventsData;
using Lifecycle = rpc::events::TaskLifecycleEvent;
using Profile = rpc::events::TaskProfileEvents;

constexpr std::size_t kTaskIdBytes = 24;
constexpr std::size_t kMaxEventBytes = 4U << 20U;
constexpr std::size_t kMaxTextOfOversizedEvent = 256U << 10U;
// Decoded, an attempt of 30 bytes takes 1,300, so they are handed on before more pile up.
constexpr std::size_t kAttemptsPerSlice = 5000;
constexpr std::size_t kUsualBytesPerAttempt = 500;
constexpr std::size_t kSpansPerSlice = 100'000;
// Every message about an attempt starts with these two.
constexpr std::uint64_t kTaskIdField = 1, kAttemptField = 2;

// Calls `visit` with a reader at each field. False if the bytes are not protobuf.
template <typename Visit>
bool for_each_field(std::string_view message, const Visit& visit) {
  WireReader field(message);
  while (field.next()) visit(field);
  return !field.failed();
}

// The same for the fields of each RayEventsData.
template <typename Visit>
bool for_each_part(std::string_view request, const Visit& visit) {
  WireReader outer(request);
  while (outer.next()) {
    if (outer.number() == rpc::events::AddEventsRequest::kEventsDataFieldNumber &&
        !for_each_field(outer.bytes(), visit)) {
      return false;
    }
  }
  return !outer.failed();
}

void set_id(TaskUpdate& task, TaskText::Field place, std::string_view id) {
  if (!is_nil(id)) task.text[place] = to_hex(id);
}

// Returns the state's index.
std::size_t add_transition(std::string_view transition, TaskUpdate& task, TaskEventLosses& losses) {
  using Timestamp = google::protobuf::Timestamp;
  std::size_t state = 0;
  std::uint64_t time_ms = 0;
  for_each_field(transition, [&](const WireReader& field) {
    if (field.number() == Lifecycle::StateTransition::kStateFieldNumber) {
      state = task_state_index(static_cast<int>(field.integer()));
      losses.unknown_states += is_unknown_task_state(static_cast<int>(field.integer())) ? 1 : 0;
    }
    if (field.number() != Lifecycle::StateTransition::kTimestampFieldNumber) return;
    for_each_field(field.bytes(), [&](const WireReader& part) {
      const std::uint64_t amount = std::min<std::uint64_t>(part.integer(), 1ULL << 33U);
      if (part.number() == Timestamp::kSecondsFieldNumber) time_ms += amount * 1000;
      if (part.number() == Timestamp::kNanosFieldNumber) time_ms += amount / 1'000'000;
    });
  });
  if (state != 0) {
    task.transitions[state] =
        static_cast<std::int64_t>(std::clamp<std::uint64_t>(time_ms, 1, 1ULL << 44U));
  }
  return state;
}

// Ray 2.54 sends 0 for an offset that is not set. A start comes with its file.
void add_log_info(std::string_view bytes, TaskUpdate& task, TaskEventLosses& losses) {
  Lifecycle::TaskLogInfo log;
  if (!log.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    ++losses.unreadable;
    return;
  }
  if (!log.stdout_file().empty()) {
    task.text[TaskText::StdoutFile] = std::move(*log.mutable_stdout_file());
    task.number[TaskNumber::StdoutStart] = log.stdout_start();
  }
  if (!log.stderr_file().empty()) {
    task.text[TaskText::StderrFile] = std::move(*log.mutable_stderr_file());
    task.number[TaskNumber::StderrStart] = log.stderr_start();
  }
  if (log.stdout_end() > 0) task.number[TaskNumber::StdoutEnd] = log.stdout_end();
  if (log.stderr_end() > 0) task.number[TaskNumber::StderrEnd] = log.stderr_end();
}

bool add_lifecycle(std::string_view event, const DecodeContext& decoding, TaskUpdate& task,
                   TaskEventLosses& losses) {
  bool has_failed = false;
  std::optional<std::string_view> error;
  const bool whole = for_each_field(event, [&](const WireReader& field) {
    switch (field.number()) {
      case Lifecycle::kStateTransitionsFieldNumber:
        has_failed = add_transition(field.bytes(), task, losses) == kFailed || has_failed;
        break;
      case Lifecycle::kRayErrorInfoFieldNumber:
        error = field.bytes();
        break;
      case Lifecycle::kNodeIdFieldNumber:
        return set_id(task, TaskText::NodeId, field.bytes());
      case Lifecycle::kWorkerIdFieldNumber:
        return set_id(task, TaskText::WorkerId, field.bytes());
      case Lifecycle::kJobIdFieldNumber:
        return set_id(task, TaskText::JobId, field.bytes());
      case Lifecycle::kWorkerPidFieldNumber:
        if (field.integer() != 0)
          task.number[TaskNumber::WorkerPid] = static_cast<std::int32_t>(field.integer());
        break;
      case Lifecycle::kIsDebuggerPausedFieldNumber:
        task.number[TaskNumber::DebuggerPaused] = field.integer() != 0 ? 1 : 0;
        break;
      case Lifecycle::kActorReprNameFieldNumber:
        if (!field.bytes().empty()) task.text[TaskText::ActorReprName] = field.bytes();
        break;
      case Lifecycle::kTaskLogInfoFieldNumber:
        return add_log_info(field.bytes(), task, losses);
      default:
        break;
    }
  });
  if (!error || !has_failed) return whole;
  rpc::RayErrorInfo info;
  if (!info.ParseFromArray(error->data(), static_cast<int>(error->size()))) return false;
  decode_task_error(info, decoding, task);
  return whole;
}

ProfileSpan decode_span(std::string_view entry, const DecodeContext& decoding) {
  using Entry = rpc::ProfileEventEntry;
  ProfileSpan span;
  for_each_field(entry, [&](const WireReader& field) {
    const auto time_ns = static_cast<std::int64_t>(field.integer());
    if (field.number() == Entry::kStartTimeFieldNumber) span.start_ns = time_ns;
    if (field.number() == Entry::kEndTimeFieldNumber) span.end_ns = time_ns;
    if (field.number() == Entry::kEventNameFieldNumber) span.name = field.bytes();
    if (field.number() == Entry::kExtraDataFieldNumber)
      span.extra_json = decoding.mask(field.bytes());
  });
  return span;
}

bool add_spans(std::string_view spans, const DecodeContext& decoding, TaskUpdate& task) {
  using Spans = rpc::ProfileEvents;
  auto& text = task.text;
  for (const auto place :
       {TaskText::ProfileComponentType, TaskText::ProfileComponentId, TaskText::ProfileNodeIp}) {
    if (!text[place]) text[place].emplace();
  }
  return for_each_field(spans, [&](const WireReader& field) {
    if (field.number() == Spans::kComponentTypeFieldNumber)
      text[TaskText::ProfileComponentType] = field.bytes();
    if (field.number() == Spans::kComponentIdFieldNumber)
      text[TaskText::ProfileComponentId] = to_hex(field.bytes());
    if (field.number() == Spans::kNodeIpAddressFieldNumber)
      text[TaskText::ProfileNodeIp] = field.bytes();
    if (field.number() == Spans::kEventsFieldNumber && task.spans.size() < kSpansPerSlice)
      task.spans.push_back(decode_span(field.bytes(), decoding));
  });
}

bool add_profile(std::string_view event, const DecodeContext& decoding, TaskUpdate& task) {
  bool whole = true;
  return for_each_field(event,
                        [&](const WireReader& field) {
                          if (field.number() == Profile::kJobIdFieldNumber)
                            set_id(task, TaskText::JobId, field.bytes());
                          if (field.number() == Profile::kProfileEventsFieldNumber)
                            whole = add_spans(field.bytes(), decoding, task) && whole;
                        }) &&
         whole;
}

// Plain text keeps both of its ends. JSON that was cut could not be read, so it is left out.
void cut_long_texts(TaskUpdate& task) {
  constexpr std::array<std::size_t, 5> kPlain = {TaskText::Name, TaskText::Function,
                                                 TaskText::ErrorMessage, TaskText::CallSite,
                                                 TaskText::ActorReprName};
  for (std::size_t place = 0; place < task.text.size(); ++place) {
    auto& text = task.text[place];
    if (!text || text->size() <= kMaxTextOfOversizedEvent) continue;
    const std::size_t cut = text->size() - kMaxTextOfOversizedEvent;
    text->replace(kMaxTextOfOversizedEvent / 2, cut, "[cut by rayscope]");
    if (std::ranges::count(kPlain, place) == 0) text.reset();
  }
  for (ProfileSpan& span : task.spans) {
    if (span.name.size() > kMaxTextOfOversizedEvent) span.name.resize(kMaxTextOfOversizedEvent);
    if (span.extra_json.size() > kMaxTextOfOversizedEvent) span.extra_json = "{}";
  }
}

class RequestDecoder {
 public:
  RequestDecoder(const DecodeContext& decoding, const PushedTaskSink& sink)
      : decoding_(decoding), sink_(sink), definitions_(decoding) {}

  Result<TaskEventLosses> decode(std::string_view request) {
    updates_.reserve(std::min(request.size() / kUsualBytesPerAttempt, kAttemptsPerSlice));
    const bool whole = for_each_part(request, [&](const WireReader& part) {
      if (part.number() == RayEventsData::kEventsFieldNumber) add_event(part.bytes());
      if (part.number() == RayEventsData::kTaskEventsMetadataFieldNumber) add_drops(part.bytes());
    });
    if (!whole) ++losses_.unreadable;
    hand_on();
    TRY(status_);
    return losses_;
  }

 private:
  using Key = std::pair<std::string_view, std::int32_t>;
  struct KeyHash {
    std::size_t operator()(const Key& key) const {
      return std::hash<std::string_view>()(key.first) + static_cast<std::size_t>(key.second);
    }
  };

  std::optional<Key> key_of(std::string_view message) {
    Key key;
    const bool whole = for_each_field(message, [&](const WireReader& field) {
      if (field.number() == kTaskIdField) key.first = field.bytes();
      if (field.number() == kAttemptField) key.second = static_cast<std::int32_t>(field.integer());
    });
    if (!whole || key.first.size() != kTaskIdBytes) {
      ++losses_.unreadable;
      return std::nullopt;
    }
    // What a worker does between tasks has the nil id. The GCS skips that too.
    return is_nil(key.first) ? std::nullopt : std::optional(key);
  }

  void add_event(std::string_view event) {
    const auto add_part = [&](const WireReader& part) {
      if (part.number() >= RayEvent::kTaskDefinitionEventFieldNumber &&
          part.number() <= RayEvent::kTaskProfileEventsFieldNumber) {
        add(part.number(), part.bytes());
      }
    };
    if (!for_each_field(event, add_part)) ++losses_.unreadable;
  }

  void add(std::uint64_t kind, std::string_view bytes) {
    const auto key = key_of(bytes);
    if (!key) return;
    make_room();
    const auto [place, is_new] = places_.try_emplace(*key, updates_.size());
    if (is_new) updates_.push_back({std::string(key->first), key->second, TaskSource::Pushed});
    TaskUpdate& task = updates_[place->second];
    bool whole = false;
    if (kind == RayEvent::kTaskLifecycleEventFieldNumber) {
      whole = add_lifecycle(bytes, decoding_, task, losses_);
    } else if (kind == RayEvent::kTaskProfileEventsFieldNumber) {
      spans_ -= task.spans.size();
      whole = add_profile(bytes, decoding_, task);
      spans_ += task.spans.size();
    } else {
      whole =
          definitions_.decode(bytes, kind == RayEvent::kActorTaskDefinitionEventFieldNumber, task);
    }
    if (bytes.size() > kMaxEventBytes) {
      cut_long_texts(task);
      ++losses_.oversized;
    }
    if (!whole) ++losses_.unreadable;
  }

  void add_drops(std::string_view metadata) {
    const bool whole = for_each_field(metadata, [&](const WireReader& field) {
      if (field.number() != rpc::events::TaskEventsMetadata::kDroppedTaskAttemptsFieldNumber)
        return;
      make_room();
      if (const auto key = key_of(field.bytes()))
        updates_.push_back({std::string(key->first), key->second, TaskSource::Dropped});
    });
    if (!whole) ++losses_.unreadable;
  }

  void make_room() {
    if (updates_.size() >= kAttemptsPerSlice || spans_ >= kSpansPerSlice) hand_on();
  }

  void hand_on() {
    // Workers report in no order, and the store's order is that of creation.
    const auto first_time = [](const TaskUpdate& update) {
      return update.transitions[kSubmitted] != 0 ? update.transitions[kSubmitted]
                                                 : update.transitions[kRunning];
    };
    if (!std::ranges::is_sorted(updates_, {}, first_time)) sort_by(first_time);
    if (status_ && !updates_.empty()) status_ = sink_(updates_);
    updates_.clear();
    places_.clear();
    spans_ = 0;
  }

  // Moves each update once, as they are large.
  template <typename Time>
  void sort_by(const Time& time) {
    std::vector<std::pair<std::int64_t, std::size_t>> order;
    for (const TaskUpdate& update : updates_) order.emplace_back(time(update), order.size());
    std::ranges::sort(order);
    std::vector<TaskUpdate> sorted;
    sorted.reserve(order.size());
    for (const auto& entry : order) sorted.push_back(std::move(updates_[entry.second]));
    updates_ = std::move(sorted);
  }

  const DecodeContext& decoding_;
  const PushedTaskSink& sink_;
  PushedDefinitions definitions_;
  std::vector<TaskUpdate> updates_;
  std::unordered_map<Key, std::size_t, KeyHash> places_;
  std::size_t spans_ = 0;
  TaskEventLosses losses_;
  Status status_;
};

}  // namespace

Result<std::int64_t> count_events(std::string_view request) {
  std::int64_t count = 0;
  if (for_each_part(request, [&](const WireReader& part) {
        count += part.number() == RayEventsData::kEventsFieldNumber ? 1 : 0;
      })) {
    return count;
  }
  return invalid("the request is not an AddEventsRequest");
}

void split_events(std::string_view request, std::size_t size,
                  const std::function<void(std::string_view request, std::int64_t events)>& take) {
  const auto hand_on = [&](std::string_view parts, std::int64_t events) {
    google::protobuf::UnknownFieldSet piece;
    piece.AddLengthDelimited(rpc::events::AddEventsRequest::kEventsDataFieldNumber)->assign(parts);
    std::string bytes;
    piece.SerializeToString(&bytes);
    take(bytes, events);
  };
  for_each_field(request, [&](const WireReader& data) {
    if (data.number() != rpc::events::AddEventsRequest::kEventsDataFieldNumber) return;
    std::string_view rest = data.bytes();
    std::int64_t events = 0;
    for_each_field(data.bytes(), [&](const WireReader& part) {
      events += part.number() == RayEventsData::kEventsFieldNumber ? 1 : 0;
      const auto length = static_cast<std::size_t>(part.position() - rest.data());
      if (length < size && length < rest.size()) return;
      hand_on(rest.substr(0, length), std::exchange(events, 0));
      rest.remove_prefix(length);
    });
  });
}

Result<TaskEventLosses> decode_pushed_tasks(std::string_view request, const DecodeContext& decoding,
                                            const PushedTaskSink& sink) {
  return RequestDecoder(decoding, sink).decode(request);
}

}  // namespace rayscope
