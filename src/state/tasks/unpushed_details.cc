#include "state/tasks/unpushed_details.h"

#include "base/units.h"
#include "store/file/store_file.h"

namespace rayscope {
namespace {

constexpr const char* kDetailsReadAt = "task_details_read_ms";
constexpr const char* kDetailsEvicted = "task_details_evicted";
constexpr std::string_view kDetails =
    "profile spans and log offsets, which this version of Ray gives only to the GCS";

}  // namespace

bool is_task_detail(const Column* column) {
  return column->name == "profiling_data" || column->name == "task_log_info";
}

Status record_read_of_details(Store& store, const TaskRead& read, std::int64_t began_ms) {
  Facts facts = {{kDetailsReadAt, began_ms}};
  if (read.missing > 0) facts[kDetailsEvicted] = std::int64_t{1};
  return store.set_facts(facts);
}

Status note_unread_details(Store& store, Deadline deadline, Notes& notes) {
  return store.read(std::max(deadline, after(1s)), [&](Reader& reader) {
    Facts facts = read_facts(reader.connection());
    if (facts.contains(kDetailsEvicted)) {
      notes.warnings.push_back(fmt::format(
          "Tasks that the GCS evicted before rayscope read them may lack {}.", kDetails));
    }
    // While the cluster runs, the next read brings the rest, and the answer's age says so.
    const auto read_ms = integer_in(facts[kDetailsReadAt]);
    if (!read_ms || !reader.view_time().interrupted) return;
    const Selection late =
        Selection{&spec_of(Resource::Tasks)}
            .where("type", Operator::NotEqual, "DRIVER_TASK")
            .where("end_time_ms", Operator::Greater, *read_ms - kGcsReportLag.count());
    if (const std::int64_t count = reader.count(late).stored; count > 0) {
      notes.warnings.push_back(
          fmt::format("The last {} tasks to end may lack {}.", format_count(count), kDetails));
    }
  });
}

}  // namespace rayscope
