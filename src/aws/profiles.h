#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/result.h"

namespace rayscope::aws {

using Profile = std::map<std::string, std::string>;
using Profiles = std::map<std::string, Profile>;

// Adds the settings of one file to `profiles`. In the config file, a section is named
// `profile NAME`. A malformed line gives Unsupported, with `path` and the line number.
Status parse_profiles(std::string_view path, std::string_view bytes, bool is_config_file,
                      Profiles& profiles);

// From ~/.aws/config and ~/.aws/credentials, or the files that the environment names.
Result<Profiles> load_profiles();

std::string selected_profile();

// Replaces a leading `~/`.
std::string expand_home(const std::string& path);

}  // namespace rayscope::aws
