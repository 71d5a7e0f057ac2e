#include "server/archive/open_runs.h"

#include "base/counters.h"
#include "base/text.h"

namespace rayscope {
namespace {

Counter runs_opened("archive_runs_opened", "Times that a server of an archive opened a run.");

// A page asks for six things at once.
constexpr std::size_t kMostRequestsAtOneRun = 16;
constexpr Millis kUntilTheDeadline = 1h;

Error not_admitted(const std::string& name, Deadline deadline) {
  if (Clock::now() >= deadline)
    return fail(ErrorKind::Timeout, "the run {} is still being fetched. Try again.", quote(name));
  return fail(
      ErrorKind::Overloaded,
      "too many requests are waiting for {} or other runs to be fetched. Try again shortly.",
      quote(name));
}

}  // namespace

struct OpenRuns::Entry {
  explicit Entry(std::string run_name) : name(std::move(run_name)) {}

  const std::string name;
  AdmissionGate requests{kMostRequestsAtOneRun, 64, 250ms};
  AdmissionGate first{1, kMostRequestsAtOneRun, kUntilTheDeadline};
  // These three are guarded by the mutex of OpenRuns.
  std::shared_ptr<Run> run;  // null until it has opened
  std::size_t users = 0;
  Clock::time_point last_used;
};

OpenRuns::OpenRuns(Archive& archive, OpenRunLimits limits)
    : archive_(archive),
      limits_(limits),
      unopened_(limits.opening + limits.waiting_to_open, 0, 0s),
      opening_(limits.opening, limits.waiting_to_open, kUntilTheDeadline) {}

Result<std::shared_ptr<StateService>> OpenRuns::state(const std::string& name, Deadline deadline) {
  const std::shared_ptr<Entry> entry = entry_for(name);
  auto state = state_of(*entry, deadline);
  const bool may_pass = !state && (state.error().kind == ErrorKind::Timeout ||
                                   state.error().kind == ErrorKind::Overloaded);
  release(entry, !state && !may_pass);
  return state;
}

void OpenRuns::close_idle() {
  Entries closed;
  const MutexLock lock(mutex_);
  while (!entries_.empty() && entries_.back()->users == 0 &&
         entries_.back()->last_used + limits_.idle <= Clock::now())
    closed.splice(closed.end(), entries_, std::prev(entries_.end()));
}

std::size_t OpenRuns::count() const {
  const MutexLock lock(mutex_);
  return std::ranges::count_if(entries_, [](const auto& entry) { return entry->run != nullptr; });
}

std::shared_ptr<OpenRuns::Entry> OpenRuns::entry_for(const std::string& name) {
  const MutexLock lock(mutex_);
  auto found = std::ranges::find(entries_, name, &Entry::name);
  if (found == entries_.end()) found = entries_.insert(found, std::make_shared<Entry>(name));
  entries_.splice(entries_.begin(), entries_, found);
  ++(*found)->users;
  return *found;
}

Result<std::shared_ptr<StateService>> OpenRuns::state_of(Entry& entry, Deadline deadline) {
  const AdmissionGate::Ticket ticket = entry.requests.enter(deadline);
  if (!ticket) return not_admitted(entry.name, deadline);
  const std::shared_ptr<Run> run = run_of(entry);
  return run ? run->state(deadline) : open(entry, deadline);
}

Result<std::shared_ptr<StateService>> OpenRuns::open(Entry& entry, Deadline deadline) {
  const AdmissionGate::Ticket waiting = unopened_.enter(deadline);
  AdmissionGate::Ticket first = waiting ? entry.first.enter(deadline) : nullptr;
  if (!first) return not_admitted(entry.name, deadline);
  if (const std::shared_ptr<Run> opened_meanwhile = run_of(entry)) {
    first.reset();
    return opened_meanwhile->state(deadline);
  }
  const AdmissionGate::Ticket opening = opening_.enter(deadline);
  if (!opening) return not_admitted(entry.name, deadline);
  TRY_ASSIGN(auto run, archive_.run(entry.name, deadline));
  TRY_ASSIGN(auto state, run->state(deadline));
  runs_opened.add();
  const MutexLock lock(mutex_);
  entry.run = std::move(run);
  return state;
}

std::shared_ptr<Run> OpenRuns::run_of(const Entry& entry) const {
  const MutexLock lock(mutex_);
  return entry.run;
}

OpenRuns::Entries OpenRuns::release(const std::shared_ptr<Entry>& entry, bool has_failed) {
  Entries dropped;
  const MutexLock lock(mutex_);
  --entry->users;
  entry->last_used = Clock::now();
  if (const auto place = std::ranges::find(entries_, entry); place != entries_.end())
    entries_.splice(entries_.begin(), entries_, place);
  std::size_t open_runs = 0;
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto one = next++;
    // A name that did not open takes no place, so wrong names close no run.
    const bool stays = (*one)->run ? !(has_failed && *one == entry) && ++open_runs <= limits_.open
                                   : (*one)->users > 0;
    if (!stays) dropped.splice(dropped.end(), entries_, one);
  }
  return dropped;
}

}  // namespace rayscope
