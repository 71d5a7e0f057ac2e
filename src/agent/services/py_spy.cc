#include "agent/services/py_spy.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <thread>

#include "base/child_process.h"
#include "base/system.h"
#include "base/text.h"
#include "model/py_spy_text.h"
#include "processes/stack_tracker.h"

namespace rayscope {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr std::array<std::string_view, 3> kFormats = {"flamegraph", "raw", "speedscope"};
constexpr std::size_t kMaxOutput = 19U << 20U;  // Ray takes replies of up to 20 MiB
constexpr std::uint32_t kMaxSeconds = 3600;
// Extra time for py-spy to attach and to write its result.
constexpr auto kSlack = 60s;
constexpr int kTriesOfADump = 3;
// Each profiled process has a py-spy of its own. Together they take this many samples a second.
constexpr std::int64_t kSamplesPerSecond = 1000;
constexpr std::size_t kMaxProfiled = 256;

Result<std::string> find_py_spy(const AgentOptions& options) {
  const auto program = find_program("py-spy", fs::path(options.python).parent_path().string());
  if (program) return *program;
  return fail(ErrorKind::NotFound, "py-spy is not installed on this node: pip install py-spy");
}

Result<std::string> run_py_spy(const Words& words, Deadline deadline, bool may_use_sudo = true) {
  TRY_ASSIGN(ProgramResult result, run_to_end(words, deadline, kMaxOutput));
  if (result.exit_code == 0) return std::move(result.output);
  const bool was_denied = to_lower(result.output).find("permission") != std::string::npos;
  if (was_denied && may_use_sudo && geteuid() != 0) {
    // In Ray's container images, the default user can trace a process only through sudo.
    Words as_root = {"sudo", "-n"};
    as_root.insert(as_root.end(), words.begin(), words.end());
    auto second = run_to_end(std::move(as_root), deadline, kMaxOutput);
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
  Result<std::string> profile = run_py_spy(words, after(std::chrono::seconds(seconds) + kSlack));
  std::error_code error;
  if (!profile) {
    fs::remove(made, error);
    return profile;
  }
  profile = read_file(made, kMaxOutput);
  fs::rename(made, kept, error);
  return profile;
}

std::string why_py_spy_failed(const Error& error) {
  return error.kind == ErrorKind::Unavailable || error.kind == ErrorKind::NotFound
             ? explain_py_spy_failure(error.message.substr(error.message.find('\n') + 1))
             : error.message;
}

ProcessProfile profile_one(Words words, const StackRequest& process, int rate, Deadline deadline) {
  if (const auto same = check_is_same_process({}, process); !same)
    return {process.pid, same.error().message};
  words.insert(words.end(), {"--pid", std::to_string(process.pid), "--rate", std::to_string(rate)});
  const Result<std::string> text = run_py_spy(words, deadline);
  if (!text) return {process.pid, why_py_spy_failed(text.error())};
  const bool has_ended = !check_is_same_process({}, process);
  return {process.pid, has_ended ? std::string(kEndedDuringProfile) : "",
          parse_raw_profile(*text, rate)};
}

}  // namespace

Result<std::vector<ThreadStack>> dump_without_pausing(const StackRequest& request,
                                                      const AgentOptions& options,
                                                      Deadline deadline) {
  Result<std::string> dump = find_py_spy(options);
  const Words words = {dump ? *dump : "", "dump",  "--nonblocking",
                       "--json",          "--pid", std::to_string(request.pid)};
  for (int tries = 0; !words[0].empty() && tries < kTriesOfADump; ++tries) {
    // Each use of sudo is logged, so the doctor's own looks do without it.
    dump = run_py_spy(words, deadline, request.priority == StackRequest::Priority::Asked);
    if (dump) return parse_json_stack_dump(*dump);
    if (!why_py_spy_failed(dump.error()).starts_with("py-spy failed")) break;
  }
  return Error{dump.error().kind, why_py_spy_failed(dump.error())};
}

Result<std::vector<ProcessProfile>> profile_without_pausing(const ProfileRequest& request,
                                                            const AgentOptions& options) {
  if (request.seconds < 1 || request.seconds > kMaxSeconds)
    return invalid("a profile may last 1 to {} s", kMaxSeconds);
  static std::atomic<std::size_t> running = 0;
  const std::size_t count = std::min(request.processes.size(), kMaxProfiled);
  const absl::Cleanup release = [count] { running -= count; };
  if (running.fetch_add(count) + count > kMaxProfiled)
    return Error{ErrorKind::Overloaded, "its node is busy with other profiles"};
  const Result<std::string> program = find_py_spy(options);
  Words words = {program ? *program : "",
                 "record",
                 "--nonblocking",
                 "--full-filenames",
                 "--format",
                 "raw",
                 "--output",
                 "/dev/stdout",
                 "--duration",
                 std::to_string(request.seconds)};
  if (request.idle_threads) words.emplace_back("--idle");
  const auto rate = static_cast<int>(std::clamp<std::int64_t>(
      kSamplesPerSecond / std::max<std::int64_t>(1, std::ssize(request.processes)), 5, 100));
  const Deadline deadline = after(std::chrono::seconds(request.seconds) + kSlack);
  std::vector<ProcessProfile> profiles(
      request.processes.size(),
      {.problem =
           program ? fmt::format("only {} processes of a node are profiled at once", kMaxProfiled)
                   : why_py_spy_failed(program.error())});
  std::vector<std::jthread> threads;
  for (std::size_t i = 0; program && i < count; ++i)
    threads.emplace_back(
        [&, i] { profiles[i] = profile_one(words, request.processes[i], rate, deadline); });
  threads.clear();
  return profiles;
}

Result<std::string> sample_stacks(const StackSampling& sampling, const AgentOptions& options) {
  TRY_ASSIGN(const std::string program, find_py_spy(options));
  Words words = {program, sampling.recording ? "record" : "dump", "--pid",
                 std::to_string(sampling.pid)};
  if (sampling.native_frames) words.emplace_back("--native");
  if (sampling.subprocesses) words.emplace_back("--subprocesses");
  if (sampling.recording) return record(std::move(words), sampling, options.log_dir);
  // A pause wakes every thread, which would hide from the doctor how long they have stood still.
  if (!sampling.native_frames) {
    Words gently = words;
    gently.emplace_back("--nonblocking");
    if (auto dump = run_py_spy(gently, after(kSlack), false)) return dump;
  }
  return run_py_spy(words, after(kSlack));
}

}  // namespace rayscope
