#include "api/summary_json.h"

#include <algorithm>

namespace rayscope {
namespace {

void write_tally(JsonWriter& out, std::string_view key, const Tally& tally) {
  out.key(key).begin_object();
  for (const auto& [name, count] : tally) out.key(name).integer(count);
  out.end_object();
}

std::int64_t count_of(const Tally& tally, const std::string& name) {
  const auto found = tally.find(name);
  return found != tally.end() ? found->second : 0;
}

void write_object_totals(JsonWriter& out, const SummaryGroup& group, ApiStyle style) {
  out.key("total_objects").integer(group.count);
  out.key("total_size_mb").number(static_cast<double>(group.bytes) / (1U << 20U));
  if (style == ApiStyle::V1) out.key("total_size_bytes").integer(group.bytes);
}

void write_task_totals(JsonWriter& out, const SummaryGroup& all) {
  out.key("total_tasks").integer(count_of(all.types, "NORMAL_TASK"));
  out.key("total_actor_tasks").integer(count_of(all.types, "ACTOR_TASK"));
  out.key("total_actor_scheduled").integer(count_of(all.types, "ACTOR_CREATION_TASK"));
}

void write_times(JsonWriter& out, const TaskTimes& times) {
  const auto write = [&](std::string_view key, std::optional<std::int64_t> ms) {
    ms ? out.key(key).integer(*ms) : out.key(key).null();
  };
  out.key("run_time").begin_object().key("runs").integer(times.runs());
  write("total_ms", times.total_ms());
  write("median_ms", times.quantile_ms(0.5));
  write("p95_ms", times.quantile_ms(0.95));
  write("longest_ms", times.longest_ms());
  out.end_object().key("waited_ms").begin_object();
  for (std::size_t cause = 0; cause < WaitCause::kNames.size(); ++cause)
    write(WaitCause::kNames.at(cause), times.waits().at(cause));
  out.end_object();
}

void write_counts(JsonWriter& out, const SummaryGroup& group) {
  write_tally(out.key("count").integer(group.count), "state_counts", group.states);
  if (group.superseded) write_tally(out, "superseded_counts", *group.superseded);
  if (group.times) write_times(out, *group.times);
}

void write_group(JsonWriter& out, Resource resource, const SummaryGroup& group, ApiStyle style) {
  out.key(group.key).begin_object();
  if (resource == Resource::Tasks) {
    out.key("func_or_class_name").text(group.key);
    out.key("type").text(
        std::ranges::max_element(group.types, {}, &Tally::value_type::second)->first);
  } else if (resource == Resource::Actors) {
    out.key("class_name").text(group.key);
  } else if (resource == Resource::Objects) {
    write_object_totals(out, group, style);
    out.key("total_num_workers").integer(std::ssize(group.workers));
    out.key("total_num_nodes").integer(std::ssize(group.nodes));
    write_tally(out, "task_state_counts", group.states);
    write_tally(out, "task_attempt_number_counts", group.attempts);
    write_tally(out, "ref_type_counts", group.types);
  }
  if (style == ApiStyle::V1) {
    write_counts(out, group);
  } else if (resource != Resource::Objects) {
    write_tally(out, "state_counts", group.states);
  }
  out.end_object();
}

std::string_view rays_name_for_grouping(Resource resource) {
  if (resource == Resource::Tasks) return "func_name";
  return resource == Resource::Actors ? "class" : "callsite";
}

void write_nodes(JsonWriter& out, const std::vector<LineageNode>& nodes, ApiStyle style) {
  out.begin_array();
  for (const LineageNode& node : nodes) {
    const bool is_actor = node.type == "ACTOR";
    out.begin_object().key("name").text(node.name).key("type").text(node.type);
    out.key("key")
        .text(node.id.empty() ? node.name : (is_actor ? "actor:" : "") + node.id)
        .key("timestamp");
    node.first_time_ms ? out.integer(*node.first_time_ms) : out.null();
    if (style == ApiStyle::V1) out.key("instances").integer(node.instances);
    write_tally(out, "state_counts", node.states);
    write_nodes(out.key("children"), node.children, style);
    if (node.id.empty()) {
      out.key("link").null();
    } else {
      out.key("link")
          .begin_object()
          .key("type")
          .text(is_actor ? "actor" : "task")
          .key("id")
          .text(node.id)
          .end_object();
    }
    out.end_object();
  }
  out.end_array();
}

}  // namespace

void write_summary(JsonWriter& out, const Summary& summary, ApiStyle style) {
  const Resource resource = summary.spec->resource;
  out.begin_object().key("summary").begin_object();
  for (const SummaryGroup& group : summary.groups) write_group(out, resource, group, style);
  out.end_object();
  if (resource == Resource::Tasks) write_task_totals(out, summary.all);
  if (resource == Resource::Actors) out.key("total_actors").integer(summary.all.count);
  if (resource == Resource::Objects) {
    write_object_totals(out, summary.all, style);
    out.key("callsite_enabled")
        .boolean(std::ranges::count(summary.groups, "disabled", &SummaryGroup::key) == 0);
  }
  if (style == ApiStyle::V1) write_counts(out, summary.all);
  out.key("summary_by")
      .text(style == ApiStyle::V1 ? summary.by->name : rays_name_for_grouping(resource));
  out.end_object();
}

void write_lineage(JsonWriter& out, const Lineage& lineage, ApiStyle style) {
  write_nodes(out.begin_object().key("summary"), lineage.roots, style);
  write_task_totals(out, lineage.all);
  if (style == ApiStyle::V1) write_counts(out, lineage.all);
  out.key("summary_by").text("lineage").end_object();
}

}  // namespace rayscope
