// Documents that Ray keeps in the GCS's key-value store, and that rayscope only passes on.

#include "state/state_service.h"

namespace rayscope {
namespace {

enum class Encoding : std::uint8_t { PlainText, JsonText };

// Returns null if the key is missing or empty.
Result<Json> read_document(const Sources& sources, std::string_view space, std::string_view key,
                           Encoding encoding, Deadline deadline) {
  TRY_ASSIGN(const auto value, sources.gcs_value(space, key, deadline));
  if (!value || value->empty()) return Json();
  return encoding == Encoding::JsonText ? parse_json(*value) : Json(*value);
}

}  // namespace

Result<AutoscalerReport> StateService::autoscaler_report(Deadline deadline) const {
  using enum Encoding;
  AutoscalerReport report;
  TRY_ASSIGN(report.text,
             read_document(sources_, "", "__autoscaling_status_legacy", PlainText, deadline));
  TRY_ASSIGN(report.error, read_document(sources_, "", "__autoscaling_error", PlainText, deadline));
  TRY_ASSIGN(report.status,
             read_document(sources_, "", "__autoscaling_status", JsonText, deadline));
  return report;
}

Result<Json> StateService::cluster_metadata(Deadline deadline) const {
  return read_document(sources_, "cluster", "CLUSTER_METADATA", Encoding::JsonText, deadline);
}

}  // namespace rayscope
