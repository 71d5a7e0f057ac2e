#pragma once

#include <string>
#include <string_view>

// Finds out from the text of a Python traceback what was raised, and where.

namespace rayscope {

struct RaisedException {
  std::string type;   // "KeyError"; empty if the text does not have it
  std::string line;   // "KeyError: 'shard'"
  std::string place;  // "train.py:12 in parse"
  std::string code;   // the line at that place
  // The Ray error that this exception is or that wraps it, such as "ActorDiedError".
  std::string rays_error;
  // Whether its traceback is there from the start. Ray keeps only the end of a long one.
  bool is_whole = false;

  // Returns `line`, or a phrase that says that it was cut off.
  std::string described() const;
};

// Reads the last traceback in the text, which is the one that was raised. Ray's wrapper exceptions
// are unwrapped. The place is the innermost frame of the user's own code, or else of a library's.
RaisedException parse_exception(std::string_view text);

// Removes terminal colour codes, which Ray puts in the first line of a traceback.
std::string without_colours(std::string_view text);

// A line of output, cut to a length that suits a report.
std::string shortened(std::string_view line);

bool is_rays_own_file(std::string_view path);

}  // namespace rayscope
