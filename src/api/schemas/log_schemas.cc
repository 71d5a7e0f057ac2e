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
  api.define_answer(
      "logs/window", "LogWindow",
      with_notes({
          {"text", text()},
          {"start", integer(), "The byte at which the text starts."},
          {"end", integer()},
          {"size", integer(), "The size of the whole log, with its gaps."},
          {"part", text(), "Names the file of the log that the window lies in."},
          {"part_start", integer(), "The byte at which that file starts."},
          {"start_check", integer(), "Recognises the bytes before `start`."},
          {"end_check", integer(), "Recognises the bytes before `end`."},
          {"gap", boolean(), "Whether the recording lacks these bytes. There is then no text."},
          {"last", boolean(), "Whether the log ends here for now."},
          {"displaced", boolean(),
           "Whether this is not the place that was asked for, because the file has changed or the "
           "place is lost in a gap."},
          {"out_of_reach", boolean(),
           "Whether the text lies past where Ray's log service can seek."},
      }));
  const Schema match = record({
      {"node_id", text()},
      {"file", text()},
      {"line_number", nullable(integer()),
       "Null after a gap in a recording, where lines cannot be counted."},
      {"text", text()},
      {"offset", integer(), "The byte at which the text starts."},
      {"check", integer(), "Lets logs/window tell whether the text is still there."},
  });
  api.define_answer("logs/grep", "LogMatches",
                    with_notes({
                        {"matches", array_of(match)},
                        {"capped", boolean(), "Whether the search stopped at its limit."},
                    }));
}

}  // namespace rayscope::schema
