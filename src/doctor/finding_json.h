#pragma once

#include "doctor/rules.h"
#include "model/resource.h"

namespace rayscope {

void write_subject(JsonWriter& out, const Subject& subject);
// As in the doctor's answer.
void write_finding(JsonWriter& out, const Finding& finding);
void write_unchecked(JsonWriter& out, const Unchecked& unchecked);

// These convert to and from the columns that Resource::Findings and FindingReports share.
void set_finding_columns(RowBuilder& row, const Finding& finding);
void read_finding_columns(const Record& row, Finding& finding);

}  // namespace rayscope
