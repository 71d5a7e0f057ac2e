// Lists, windows and searches of logs.

#include "api/schemas/api_schemas.h"

namespace rayscope::schema {

void add_log_schemas(ApiSchemas& api) {
  const Schema node = record({
      {"node_id", text()},
      {"node_ip", text()},
      {"recorded", boolean(), "Whether the files are the recording's copies."},
      {"files", map_of(array_of(text())), "Their names, by kind."},
  });
  api.define_answer("logs", "LogFiles", with_notes({{"nodes", array_of(node)}}));
  api.define_answer("logs/window", "LogWindow",
                    with_notes({
                        {"text", text()},
                        {"start", integer(), "The byte at which the text starts."},
                        {"end", integer()},
                        {"size", integer(), "The size of the whole log."},
                        {"out_of_reach", boolean(),
                         "Whether the text lies past where Ray's log service can seek."},
                    }));
  const Schema match = record({
      {"node_id", text()},
      {"file", text()},
      {"line_number", integer()},
      {"text", text()},
  });
  api.define_answer("logs/grep", "LogMatches",
                    with_notes({
                        {"matches", array_of(match)},
                        {"capped", boolean(), "Whether the search stopped at its limit."},
                    }));
}

}  // namespace rayscope::schema
