#pragma once

#include <span>
#include <string>
#include <string_view>

// What a process's command line says about it.

namespace rayscope {

using CommandLine = std::span<const std::string>;

// "Trainer.step", "IDLE", "python train.py" or "ffmpeg".
std::string name_of_command(CommandLine command);
// The name of the Ray daemon that it is, such as "raylet"; empty if it is none.
std::string_view daemon_name(CommandLine command);
// The command as one line, without the values of flags and variables that are named like secrets.
std::string command_for_display(CommandLine command);

}  // namespace rayscope
