#pragma once

#include "libraries/record_book.h"

// Reads the JSON lines that Ray Train's controller and workers log.

namespace rayscope {

// Both go by an actor's id.
inline constexpr std::string_view kRunRecord = "run/";
inline constexpr std::string_view kRankRecord = "rank/";

void read_train_controller_log(std::string_view lines, RecordBook& records);
void read_rank_log(std::string_view lines, RecordBook& records);

}  // namespace rayscope
