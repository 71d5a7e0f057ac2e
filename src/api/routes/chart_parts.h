#pragma once

#include "analysis/charts.h"
#include "api/route.h"
#include "base/json_writer.h"

// What the routes of figures over time share.

namespace rayscope {

// The parameter `last`, in milliseconds.
Result<std::optional<double>> length_of(const Call& call);
// Opens the answer's object, with its period and step.
JsonWriter begin_chart(const TimeAxis& axis);

}  // namespace rayscope
