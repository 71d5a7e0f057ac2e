#include "state/tasks/orphaned_workers.h"

#include "base/format.h"
#include "state/health.h"

namespace rayscope {
namespace {

// A worker that started this long before the nodes were read cannot be on a node that joined after
// that read, even if the node's clock is behind ours.
constexpr std::int64_t kClockMarginMs = 10 * 60 * 1000;

}  // namespace

Status end_workers_of_dead_nodes(Store& store, std::int64_t nodes_as_of_ms) {
  const ResourceSpec& spec = spec_of(Resource::Workers);
  const auto at = [&](std::string_view column) { return spec.index_of(spec.column(column)); };
  const auto began = Clock::now();
  std::vector<Row> ended;
  TRY(store.read(after(30s), [&](Reader& reader) {
    const Selection live = Selection{&spec}.where("live", Operator::Equal, 1);
    for (const Group& group : reader.group(live, {&spec.column("node_id")}, nullptr, -1)) {
      const Value& node_id = group.key.front();
      // The GCS lists a driver that has raised an exception without a node, until it has exited.
      if (text_in(node_id).empty()) continue;
      const Records node = records(
          reader, Selection{&spec_of(Resource::Nodes)}.where("node_id", Operator::Equal, node_id),
          {"live", "end_time_ms", "death_reason", "state_message"});
      if (!node.empty() && node.front().flag("live")) continue;
      Selection lost = Selection(live).where("node_id", Operator::Equal, node_id);
      // A node that is not listed has only just joined, or died so long ago that Ray forgot it.
      if (node.empty())
        lost.where("start_time_ms", Operator::Less, nodes_as_of_ms - kClockMarginMs);
      reader.scan(lost, columns_without(spec, 0), [&](Row& worker) {
        const bool was_intended = !node.empty() && was_drained(node.front().text("death_reason"));
        worker[at("is_alive")] = worker[at("live")] = 0;
        worker[at("exit_type")] = was_intended ? "INTENDED_SYSTEM_EXIT" : "SYSTEM_ERROR";
        worker[at("exit_detail")] =
            node.empty() ? "Its node died."
                         : fmt::format("Its node died. {}", node.front().text("state_message"));
        if (!node.empty()) worker[at("end_time_ms")] = node.front().value("end_time_ms");
        ended.push_back(std::move(worker));
        return true;
      });
    }
  }));
  return ended.empty() ? Status() : store.write({Resource::Workers, ended, "", began});
}

}  // namespace rayscope
