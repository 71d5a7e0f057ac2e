#pragma once

#include "ray/log_client.h"

namespace rayscope {

// Follows a log across rotation and truncation with nothing but reads at an offset. It knows a
// file again, under whatever name, by the last bytes that it read of it.
Status follow_by_polling(const LogClient& agent, const LogRange& range, Millis patience,
                         const ByteSink& sink, const std::function<bool()>& cancelled);

}  // namespace rayscope
