// Targets for the protobuf messages that Ray's processes send, and for an agent's spill files.

#include "agent/events/outbox.h"
#include "fuzz/targets.h"
#include "logs/scratch_folder.h"
#include "metrics/registry.h"
#include "ray/agent/metric_decoders.h"
#include "ray/gcs/table_reads.h"
#include "ray/protobuf_fields.h"
#include "ray/tasks/pushed_tasks.h"
#include "simulation/task_events.h"
#include "store/sample_tasks.h"

namespace rayscope::fuzz {
namespace {

LossCounter spill_losses("fuzzed_spill", "");

void task_events(std::string_view input) {
  static auto store = *Store::open({});
  if (const auto count = count_events(input)) {
    std::int64_t in_pieces = 0;
    split_events(input, 64, [&](std::string_view piece, std::int64_t events) {
      const auto recounted = count_events(piece);
      require(recounted && *recounted == events, "a piece is a request");
      in_pieces += events;
    });
    require(in_pieces == *count, "splitting loses no event");
  }
  require(decode_pushed_tasks(input, {RayDialect::of("2.61")},
                              [](auto updates) { return store->apply(updates); })
              .has_value(),
          "no event makes the store refuse its batch");
  const ResourceSpec& spec = spec_of(Resource::Tasks);
  std::map<std::string, std::int64_t> recount;
  std::int64_t stored = 0;
  const Status read = store->read(after(1min), [&](Reader& reader) {
    reader.scan({&spec}, columns_without(spec, 0), [&](const Row& row) {
      ++recount[std::string(text_in(row[spec.index_of(spec.column("state"))]))];
      return ++stored > 0;
    });
  });
  require(read.has_value(), "whatever was stored can be read");
  require(recount == counts_by_state(*store), "the kept counts equal a recount");
  static int runs = 0;
  if (stored > 20 || ++runs % 500 == 0) store = *Store::open({});
}

// The input's first line is the file's name, and the rest is its content.
void spill_file(std::string_view input) {
  const std::string name(input.substr(0, std::min<std::size_t>(input.find('\n'), 100)));
  if (name.find_first_of(std::string_view("/\0", 2)) != std::string::npos) return;
  const ScratchFolder folder;
  folder.append(name, std::string(input.substr(std::min(name.size() + 1, input.size()))));
  Outbox outbox(folder.path(), spill_losses, {.memory_bytes = 0});
  outbox.add("new", 1);
  outbox.spill();
  bool has_new = false;
  for (const Outbox::Batch* batch = nullptr; (batch = outbox.peek()) != nullptr; outbox.pop()) {
    has_new = has_new || batch->bytes == "new";
    std::ignore = decode_pushed_tasks(batch->bytes, {}, [](auto) { return Status(); });
  }
  require(has_new || outbox.dropped() > 0, "a new batch is sent or counted");
}

void take_metrics(const std::function<Status(MetricSink&)>& report) {
  Registry registry({.max_series = 100});
  for (int round = 0; round < 2; ++round) std::ignore = registry.record(Clock::now(), report);
  std::string text;
  std::ignore = registry.scrape([&](std::string_view piece) {
    text += piece;
    return Status();
  });
  require(valid_utf8(text) == text, "a scrape is UTF-8");
  for (const std::string_view line : split(text, '\n')) {
    require(line.empty() || line.starts_with("# ") || line.starts_with("ray"),
            "no text breaks out of its line");
  }
  registry.expire(after(1h), 1s);
}

void otlp(std::string_view input) {
  take_metrics([&](MetricSink& sink) { return decode_otlp(input, sink); });
}

void opencensus(std::string_view input) {
  take_metrics([&](MetricSink& sink) { return decode_opencensus(input, true, sink); });
}

void table_entry(std::string_view input) {
  for (const Resource resource :
       {Resource::Actors, Resource::Workers, Resource::PlacementGroups, Resource::Nodes}) {
    const auto row = decode_entry(resource, {.bytes = input}, {});
    if (!row) continue;
    for (const Value& value : *row)
      require(valid_utf8(text_in(value)) == text_in(value), "a row's texts are UTF-8");
  }
}

std::string field(std::uint32_t number, const std::string& bytes) {
  std::string message;
  pbf_writer{message}.add_bytes(number, bytes);
  return message;
}

std::string integer_field(std::uint32_t number, std::uint64_t value) {
  std::string message;
  pbf_writer{message}.add_uint64(number, value);
  return message;
}

std::string double_field(std::uint32_t number) {
  std::string message;
  pbf_writer{message}.add_double(number, 1);
  return message;
}

std::vector<std::string> otlp_seeds() {
  const std::string label = field(1, "WorkerId") + field(2, field(1, "ab"));
  const std::string number = field(1, field(7, label) + double_field(4));
  const std::string buckets = field(6, std::string(16, '\0')) + double_field(7);
  const auto request = [](const std::string& data) {
    return field(1, field(2, field(2, field(1, "tasks") + field(2, "help") + data)));
  };
  return {request(field(5, number)),
          request(field(7, number + integer_field(2, 1) + integer_field(3, 1))),
          request(field(9, field(1, field(9, label) + double_field(5) + buckets)))};
}

std::string opencensus_seed() {
  const std::string descriptor =
      field(1, "tasks") + integer_field(4, 2) + field(5, field(1, "State"));
  const std::string series =
      field(2, field(1, "RUNNING") + integer_field(2, 1)) + field(3, double_field(3));
  return field(1, field(1, descriptor) + field(2, series)) + field(2, "worker");
}

}  // namespace

std::vector<Target> intake_targets() {
  const auto reports =
      simulation::TaskEvents(simulation::ClusterSize(100)).next(2, simulation::TaskStage::Ended);
  const std::string dropped = field(1, field(2, field(2, field(1, reports.last_task_id))));
  return {
      {"task_events",
       task_events,
       {reports.by_owner, reports.by_workers, reports.by_workers + reports.by_owner + dropped}},
      {"spill_file",
       spill_file,
       {"000000000001-4\n" + reports.by_owner, "9223372036854775807-9223372036854775807\n"}},
      {"otlp", otlp, otlp_seeds()},
      {"opencensus", opencensus, {opencensus_seed()}},
      {"table_entry",
       table_entry,
       {field(1, "id") + field(12, "name") + field(22, std::string(simulation::kRuntimeEnv)) +
        field(24, field(3, field(1, "died"))) + field(28, field(1, "CPU") + double_field(2))}},
  };
}

}  // namespace rayscope::fuzz
