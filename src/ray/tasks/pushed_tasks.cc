// Events are read in place, because generated code would copy every id and text twice.

#include "ray/tasks/pushed_tasks.h"

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "ray/events.pb.h"
#include "ray/ids.h"
#include "ray/protobuf_fields.h"
#include "ray/tasks/pushed_definitions.h"
#include "ray/tasks/task_decoding.h"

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
// An attempt of 30 bytes takes 1,300 once decoded, so a request goes to the sink in slices.
constexpr std::size_t kAttemptsPerSlice = 5000;
constexpr std::size_t kUsualBytesPerAttempt = 500;
constexpr std::size_t kSpansPerSlice = 100'000;
constexpr std::uint32_t kEventsDataField = rpc::events::AddEventsRequest::kEventsDataFieldNumber;
// Every message about an attempt starts with these two fields.
constexpr std::uint32_t kTaskIdField = 1, kAttemptField = 2;

// Calls `visit` with each field of each RayEventsData in a request. Returns false at a fault.
template <typename Visit>
bool for_each_part(std::string_view request, const Visit& visit) {
  bool parts_are_valid = true;
  const bool is_valid = for_each_field(request, [&](pbf_reader& field) {
    if (parts_are_valid && field.tag_and_type() == bytes_field(kEventsDataField))
      parts_are_valid = for_each_field(field.get_view(), visit);
  });
  return is_valid && parts_are_valid;
}

void set_id(TaskUpdate& task, TaskText::Field place, std::string_view id) {
  if (!is_nil(id)) task.text[place] = to_hex(id);
}

// Each part is capped, so that no value on the wire can overflow the sum.
std::uint64_t timestamp_ms(std::string_view timestamp) {
  using Timestamp = google::protobuf::Timestamp;
  constexpr std::uint64_t kLargestPart = 1ULL << 33U;
  std::uint64_t time_ms = 0;
  for_each_field(timestamp, [&](pbf_reader& field) {
    if (field.tag_and_type() == varint_field(Timestamp::kSecondsFieldNumber)) {
      time_ms += std::min(field.get_uint64(), kLargestPart) * 1000;
    } else if (field.tag_and_type() == varint_field(Timestamp::kNanosFieldNumber)) {
      time_ms += std::min(field.get_uint64(), kLargestPart) / 1'000'000;
    }
  });
  return time_ms;
}

// Returns the index of the state that the task entered, or 0 if that state is unknown.
std::size_t add_transition(std::string_view transition, TaskUpdate& task, TaskEventLosses& losses) {
  using Transition = Lifecycle::StateTransition;
  std::size_t state = 0;
  std::uint64_t time_ms = 0;
  for_each_field(transition, [&](pbf_reader& field) {
    if (field.tag_and_type() == varint_field(Transition::kStateFieldNumber)) {
      const int status = field.get_enum();
      state = task_state_index(status);
      losses.unknown_states += is_unknown_task_state(status) ? 1 : 0;
    } else if (field.tag_and_type() == bytes_field(Transition::kTimestampFieldNumber)) {
      time_ms += timestamp_ms(field.get_view());
    }
  });
  if (state != 0) {
    task.transitions[state] =
        static_cast<std::int64_t>(std::clamp<std::uint64_t>(time_ms, 1, 1ULL << 44U));
  }
  return state;
}

// Ray before 2.58 sends 0 for an offset that is not set. A start offset may really be 0, so it
// counts only when the same event names its file.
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
  std::string_view node_id;
  std::size_t last_state = 0;
  const bool is_valid = for_each_field(event, [&](pbf_reader& field) {
    switch (field.tag_and_type()) {
      case bytes_field(Lifecycle::kStateTransitionsFieldNumber):
        last_state = add_transition(field.get_view(), task, losses);
        has_failed = last_state == kFailed || has_failed;
        break;
      case bytes_field(Lifecycle::kRayErrorInfoFieldNumber):
        error = field.get_view();
        break;
      case bytes_field(Lifecycle::kNodeIdFieldNumber):
        node_id = field.get_view();
        break;
      case bytes_field(Lifecycle::kWorkerIdFieldNumber):
        return set_id(task, TaskText::WorkerId, field.get_view());
      case bytes_field(Lifecycle::kJobIdFieldNumber):
        return set_id(task, TaskText::JobId, field.get_view());
      case varint_field(Lifecycle::kWorkerPidFieldNumber):
        if (const int pid = field.get_int32(); pid != 0) task.number[TaskNumber::WorkerPid] = pid;
        break;
      case varint_field(Lifecycle::kIsDebuggerPausedFieldNumber):
        task.number[TaskNumber::DebuggerPaused] = field.get_uint64() != 0 ? 1 : 0;
        break;
      case bytes_field(Lifecycle::kActorReprNameFieldNumber):
        if (const auto name = field.get_view(); !name.empty())
          task.text[TaskText::ActorReprName] = name;
        break;
      case bytes_field(Lifecycle::kTaskLogInfoFieldNumber):
        return add_log_info(field.get_view(), task, losses);
      default:
        break;
    }
  });
  // Only the worker that runs a task reports RUNNING, so its node is the task's.
  if (decoding.dialect.pushes_only_the_tasks_node || last_state == kRunning ||
      last_state == task_state_index(rpc::SUBMITTED_TO_WORKER)) {
    set_id(task, TaskText::NodeId, node_id);
  }
  if (!error || !has_failed) return is_valid;
  rpc::RayErrorInfo info;
  if (!info.ParseFromArray(error->data(), static_cast<int>(error->size()))) return false;
  decode_task_error(info, decoding, task);
  return is_valid;
}

ProfileSpan decode_span(std::string_view entry, const DecodeContext& decoding) {
  using Entry = rpc::ProfileEventEntry;
  ProfileSpan span;
  for_each_field(entry, [&](pbf_reader& field) {
    switch (field.tag_and_type()) {
      case varint_field(Entry::kStartTimeFieldNumber):
        span.start_ns = field.get_int64();
        break;
      case varint_field(Entry::kEndTimeFieldNumber):
        span.end_ns = field.get_int64();
        break;
      case bytes_field(Entry::kEventNameFieldNumber):
        span.name = field.get_view();
        break;
      case bytes_field(Entry::kExtraDataFieldNumber):
        span.extra_json = decoding.mask(field.get_view());
        break;
      default:
        break;
    }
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
  return for_each_field(spans, [&](pbf_reader& field) {
    switch (field.tag_and_type()) {
      case bytes_field(Spans::kComponentTypeFieldNumber):
        text[TaskText::ProfileComponentType] = field.get_view();
        break;
      case bytes_field(Spans::kComponentIdFieldNumber):
        text[TaskText::ProfileComponentId] = to_hex(field.get_view());
        break;
      case bytes_field(Spans::kNodeIpAddressFieldNumber):
        text[TaskText::ProfileNodeIp] = field.get_view();
        break;
      case bytes_field(Spans::kEventsFieldNumber):
        if (task.spans.size() < kSpansPerSlice)
          task.spans.push_back(decode_span(field.get_view(), decoding));
        break;
      default:
        break;
    }
  });
}

bool add_profile(std::string_view event, const DecodeContext& decoding, TaskUpdate& task) {
  bool spans_are_valid = true;
  const bool is_valid = for_each_field(event, [&](pbf_reader& field) {
    if (field.tag_and_type() == bytes_field(Profile::kJobIdFieldNumber)) {
      set_id(task, TaskText::JobId, field.get_view());
    } else if (field.tag_and_type() == bytes_field(Profile::kProfileEventsFieldNumber)) {
      spans_are_valid = add_spans(field.get_view(), decoding, task) && spans_are_valid;
    }
  });
  return is_valid && spans_are_valid;
}

// Cuts the middle out of plain texts. JSON would not parse after a cut, so it is dropped instead.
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
    const bool is_valid = for_each_part(request, [&](pbf_reader& part) {
      if (part.tag_and_type() == bytes_field(RayEventsData::kEventsFieldNumber)) {
        add_event(part.get_view());
      } else if (part.tag_and_type() ==
                 bytes_field(RayEventsData::kTaskEventsMetadataFieldNumber)) {
        add_dropped_attempts(part.get_view());
      }
    });
    if (!is_valid) ++losses_.unreadable;
    flush();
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

  // The message in a field that must hold one. It is empty, and so has no key, if the field has
  // another wire type.
  static std::string_view attempt_message(pbf_reader& field) {
    if (field.has_wire_type(protozero::pbf_wire_type::length_delimited)) return field.get_view();
    field.skip();
    return "";
  }

  std::optional<Key> key_of(std::string_view message) {
    Key key;
    const bool is_valid = for_each_field(message, [&](pbf_reader& field) {
      if (field.tag_and_type() == bytes_field(kTaskIdField)) {
        key.first = field.get_view();
      } else if (field.tag_and_type() == varint_field(kAttemptField)) {
        key.second = field.get_int32();
      }
    });
    if (!is_valid || key.first.size() != kTaskIdBytes) {
      ++losses_.unreadable;
      return std::nullopt;
    }
    // A worker reports what it does between tasks under the nil id. The GCS skips those events too.
    return is_nil(key.first) ? std::nullopt : std::optional(key);
  }

  void add_event(std::string_view event) {
    const auto add_part = [&](pbf_reader& part) {
      const std::uint32_t kind = part.tag();
      if (kind >= RayEvent::kTaskDefinitionEventFieldNumber &&
          kind <= RayEvent::kTaskProfileEventsFieldNumber) {
        add(kind, attempt_message(part));
      }
    };
    if (!for_each_field(event, add_part)) ++losses_.unreadable;
  }

  void add(std::uint32_t kind, std::string_view bytes) {
    const auto key = key_of(bytes);
    if (!key) return;
    flush_if_full();
    const auto [place, is_new] = index_of_attempt_.try_emplace(*key, updates_.size());
    if (is_new) updates_.push_back({std::string(key->first), key->second, TaskSource::Pushed});
    TaskUpdate& task = updates_[place->second];
    bool is_valid = false;
    if (kind == RayEvent::kTaskLifecycleEventFieldNumber) {
      is_valid = add_lifecycle(bytes, decoding_, task, losses_);
    } else if (kind == RayEvent::kTaskProfileEventsFieldNumber) {
      spans_ -= task.spans.size();
      is_valid = add_profile(bytes, decoding_, task);
      spans_ += task.spans.size();
    } else {
      is_valid =
          definitions_.decode(bytes, kind == RayEvent::kActorTaskDefinitionEventFieldNumber, task);
    }
    if (bytes.size() > kMaxEventBytes) {
      cut_long_texts(task);
      ++losses_.oversized;
    }
    if (!is_valid) ++losses_.unreadable;
  }

  void add_dropped_attempts(std::string_view metadata) {
    const bool is_valid = for_each_field(metadata, [&](pbf_reader& field) {
      if (field.tag() != rpc::events::TaskEventsMetadata::kDroppedTaskAttemptsFieldNumber) return;
      flush_if_full();
      if (const auto key = key_of(attempt_message(field)))
        updates_.push_back({std::string(key->first), key->second, TaskSource::Dropped});
    });
    if (!is_valid) ++losses_.unreadable;
  }

  void flush_if_full() {
    if (updates_.size() >= kAttemptsPerSlice || spans_ >= kSpansPerSlice) flush();
  }

  void flush() {
    // Workers report in any order, but the store lists tasks in the order in which it gets them.
    const auto first_time = [](const TaskUpdate& update) {
      return update.transitions[kSubmitted] != 0 ? update.transitions[kSubmitted]
                                                 : update.transitions[kRunning];
    };
    if (!std::ranges::is_sorted(updates_, {}, first_time)) sort_by(first_time);
    if (status_ && !updates_.empty()) status_ = sink_(updates_);
    updates_.clear();
    index_of_attempt_.clear();
    spans_ = 0;
  }

  // Updates are large, so this sorts their indexes and then moves each update only once.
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
  std::unordered_map<Key, std::size_t, KeyHash> index_of_attempt_;
  std::size_t spans_ = 0;
  TaskEventLosses losses_;
  Status status_;
};

}  // namespace

Result<std::int64_t> count_events(std::string_view request) {
  std::int64_t count = 0;
  if (for_each_part(request, [&](const pbf_reader& part) {
        count += part.tag() == RayEventsData::kEventsFieldNumber ? 1 : 0;
      })) {
    return count;
  }
  return invalid("the request is not an AddEventsRequest");
}

void split_events(std::string_view request, std::size_t size,
                  const std::function<void(std::string_view request, std::int64_t events)>& take) {
  for_each_field(request, [&](pbf_reader& data) {
    if (data.tag_and_type() != bytes_field(kEventsDataField)) return;
    std::string_view rest = data.get_view();
    std::int64_t events = 0;
    for_each_field(rest, [&](pbf_reader& part) {
      events += part.tag() == RayEventsData::kEventsFieldNumber ? 1 : 0;
      part.skip();
      const std::size_t length = rest.size() - part.length();
      if (length < size && length < rest.size()) return;
      std::string piece;
      pbf_writer{piece}.add_bytes(kEventsDataField, rest.substr(0, length));
      take(piece, std::exchange(events, 0));
      rest.remove_prefix(length);
    });
  });
}

Result<TaskEventLosses> decode_pushed_tasks(std::string_view request, const DecodeContext& decoding,
                                            const PushedTaskSink& sink) {
  return RequestDecoder(decoding, sink).decode(request);
}

}  // namespace rayscope
