#pragma once

#include <string>
#include <string_view>

namespace rayscope {

// The examples that end a command's --help. tests/test_manual.py runs them.
std::string help_footer(std::string_view command);

// A sentence that names our command for a word that people know from elsewhere. Otherwise empty.
std::string_view counterpart_of(std::string_view word);

}  // namespace rayscope
