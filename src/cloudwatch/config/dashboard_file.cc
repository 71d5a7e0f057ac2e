#include "cloudwatch/config/dashboard_file.h"

namespace rayscope::cloudwatch {

Result<Json> parse_dashboard_file(const ConfigText& text, const Placeholders& placeholders) {
  JsonFile file(text, placeholders);
  const Setting root = file.root();
  const bool is_body = root.json().is_object();
  for (const Setting& widget : (is_body ? root.required("widgets") : root).items()) {
    widget.required("type").text();
    widget.required("properties").entries();
  }
  TRY(file.status());
  if (is_body) return {root.json()};
  Json body;
  body.emplace_object()["widgets"] = root.json();
  return {std::move(body)};
}

}  // namespace rayscope::cloudwatch
