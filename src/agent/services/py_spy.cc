#include "agent/services/py_spy.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/child_process.h"
#include "base/system.h"
#include "base/text.h"

namespace rayscope {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr std::array<std::string_view, 3> kFormats = {"flamegraph", "raw", "speedscope"};
constexpr std::size_t kMaxOutput = 19U << 20U;  // Ray takes replies of up to 20 MiB
constexpr std::uint32_t kMaxSeconds = 3600;
// Extra time for py-spy to attach and to write its result.
constexpr auto kSlack = 60s;

Result<std::string> run_py_spy(const Words& words, std::chrono::seconds duration) {
  TRY_ASSIGN(ProgramResult result, run_to_end(words, after(duration + kSlack), kMaxOutput));
  if (result.exit_code == 0) return std::move(result.output);
  const bool was_denied = to_lower(result.output).find("permission") != std::string::npos;
  if (was_denied && geteuid() != 0) {
    // In Ray's container images, the default user can trace a process only through sudo.
    Words as_root = {"sudo", "-n"};
    as_root.insert(as_root.end(), words.begin(), words.end());
    auto second = run_to_end(std::move(as_root), after(duration + kSlack), kMaxOutput);
    if (second && second->exit_code == 0) return std::move(second->output);
  }
  return fail(
      ErrorKind::Unavailable, "`{}` exited with code {}.{}\n{}", join(words, " "), result.exit_code,
      was_denied ? " It needs root, the SYS_PTRACE capability, or sudo with no password." : "",
      result.output);
}

Result<std::string> record(Words words, const StackSampling& sampling, const fs::path& log_dir) {
  const auto& [format, seconds, idle_threads] = *sampling.recording;
  if (std::ranges::count(kFormats, format) == 0) {
    return invalid("{} is not a profile format. {}", quote(format), suggest(format, kFormats));
  }
  if (seconds > kMaxSeconds) return invalid("a profile may last at most {} s", kMaxSeconds);
  // The newest profile stays in the log folder under the name that Ray gives it. It is written
  // under a unique name first, because two profiles may run at once.
  const fs::path kept = log_dir / fmt::format("{}_{}_cpu_profiling.{}", format, sampling.pid,
                                              format == "flamegraph" ? "svg" : "txt");
  const std::string made = fmt::format("{}.{}", kept.string(), random_hex(4));
  words.insert(words.end(),
               {"--format", format, "--duration", std::to_string(seconds), "--output", made});
  if (idle_threads) words.emplace_back("--idle");
  Result<std::string> profile = run_py_spy(words, std::chrono::seconds(seconds));
  std::error_code error;
  if (!profile) {
    fs::remove(made, error);
    return profile;
  }
  profile = read_file(made, kMaxOutput);
  fs::rename(made, kept, error);
  return profile;
}

}  // namespace

Result<std::string> sample_stacks(const StackSampling& sampling, const AgentOptions& options) {
  const auto program = find_program("py-spy", fs::path(options.python).parent_path().string());
  if (!program) {
    return fail(ErrorKind::NotFound, "py-spy is not installed on this node: pip install py-spy");
  }
  Words words = {*program, sampling.recording ? "record" : "dump", "--pid",
                 std::to_string(sampling.pid)};
  if (sampling.native_frames) words.emplace_back("--native");
  if (sampling.subprocesses) words.emplace_back("--subprocesses");
  return sampling.recording ? record(std::move(words), sampling, options.log_dir)
                            : run_py_spy(words, 0s);
}

}  // namespace rayscope
