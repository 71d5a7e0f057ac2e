#include "state/query/view_export.h"

#include "base/text.h"
#include "model/secrets.h"
#include "state/recorded_cluster.h"
#include "state/tasks/retired_tasks.h"
#include "store/query/sql_views.h"
#include "store/replica/archive_facts.h"
#include "store/store.h"

namespace rayscope {
namespace {

Row with_secrets_masked(Row row) {
  for (Value& value : row) {
    if (auto* text = std::get_if<std::string>(&value)) *text = mask_secrets(*text);
  }
  return row;
}

Status export_view(Reader& reader, const SqlView& view, bool is_masked, ViewSink& sink) {
  TRY(sink.begin_view(view.name, view.columns));
  Status added;
  scan_sql_view(reader, view, [&](const Row& row) {
    added = is_masked ? sink.add_row(row) : sink.add_row(with_secrets_masked(row));
    return added.has_value();
  });
  if (!added) return added.error();
  return sink.end_view();
}

Result<Notes> losses_of_all_resources(StateService& state) {
  std::vector<Resource> resources;
  for (const ResourceSpec& spec : served_resources()) resources.push_back(spec.resource);
  return state.refresh(resources, after(60s));
}

}  // namespace

Result<Notes> export_views(StateService& state, const std::string& scratch_folder, ViewSink& sink) {
  std::string path = state.recording_path().value_or("");
  if (path.empty()) return invalid("only a recording can be exported.");
  TRY_ASSIGN(Notes notes, losses_of_all_resources(state));
  if (!state.has_ended()) {
    const std::string copy = scratch_folder + "/copy.rayscope";
    TRY(export_recording_to(path, copy));
    path = copy;
  }
  TRY_ASSIGN(const auto store, Store::open_to_read(path));
  TRY_ASSIGN(const Facts facts, store->facts());
  // The first versions of rayscope also recorded the passwords of URLs.
  const bool is_masked = facts.contains("logs_are_masked") && !facts.contains(kShowsEnvVarsFact);
  Status exported;
  TRY(store->read_on_own_connection(Deadline::max(), [&](Reader& reader) {
    if (note_tasks_only_in_totals(reader, notes)) note_folded_counts(reader, {"name"}, notes);
    for (const SqlView& view : create_sql_views(reader)) {
      exported = export_view(reader, view, is_masked, sink);
      if (!exported) return;
    }
  }));
  if (!exported) return exported.error();
  return notes;
}

std::uint64_t hash_of_sql_views() {
  std::string described;
  for (const SqlView& view : sql_views({})) {
    described += view.select;
    for (const Column& column : view.columns) described += type_name(column.type);
  }
  return stable_hash(described);
}

}  // namespace rayscope
