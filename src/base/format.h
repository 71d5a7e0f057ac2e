#pragma once

// Include this, not <fmt/format.h>: the formatter itself is compiled once, in format.cc.
#include <fmt/core.h>
