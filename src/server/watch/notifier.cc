#include "server/watch/notifier.h"

#include <ranges>

#include "base/counters.h"
#include "base/markup.h"
#include "base/text.h"
#include "doctor/finding_json.h"

namespace rayscope {
namespace {

constexpr std::size_t kMaxQueuedNotices = 500;
constexpr auto kLongestRetry = 60s;
constexpr std::size_t kEvidenceInText = 6;
// A server that starts with an empty store needs this long to find the open alarms again.
constexpr std::int64_t kTimeToFindAgainMs = 60'000;

Counter notices_sent("notifications", "Notifications that the webhook took.");
Counter notice_retries("notification_retries",
                       "Posts to the webhook that failed, and were tried again.");
LossCounter notices_refused("notifications_refused",
                            "Notifications that the webhook refused for good.");
Counter notices_put_off(
    "notifications_put_off",
    "Times that an alarm was left for a later check, because too many posts waited.");

}  // namespace

Notifier::Notifier(std::string session_name, Links links, Clock::duration first_retry)
    : session_name_(std::move(session_name)),
      links_(std::move(links)),
      first_retry_(first_retry),
      retry_(first_retry) {}

Status Notifier::load_once(std::int64_t now_ms) {
  if (loaded_ms_) return {};
  TRY_ASSIGN(const std::string text, links_.load());
  const Result<Json> parsed = parse_json(text);
  const Json kept = parsed ? *parsed : Json();
  for (const auto& entry : members(kept)) {
    const auto field = [&](std::string_view name) {
      return std::string(text_of(member(entry.value(), name)));
    };
    posted_[entry.key()] = {field("finding_id"), field("code"), field("severity"), field("summary"),
                            integer_of(member(entry.value(), "start_ms")).value_or(0)};
  }
  announced_ = posted_;
  loaded_ms_ = now_ms;
  return {};
}

std::string Notifier::body_of(const Alarm& alarm, const Finding* opened,
                              std::int64_t now_ms) const {
  std::string text =
      fmt::format("{} {}: {}", opened != nullptr ? to_upper(alarm.severity) : "CLOSED", alarm.code,
                  alarm.summary);
  if (opened != nullptr) {
    for (const std::string& line : opened->evidence | std::views::take(kEvidenceInText))
      text += "\n" + line;
    text += "\nNext: " + opened->remedy;
  }
  text += fmt::format("\nCluster {}, finding {}.", session_name_, alarm.finding_id);
  JsonWriter out;
  // Slack takes <…> for a link or for a call to everyone in the channel.
  out.begin_object().key("text").text(escape_markup(text)).key("mrkdwn").boolean(false);
  out.key("event").text(opened != nullptr ? "opened" : "closed").key("time_ms").integer(now_ms);
  out.key("session_name").text(session_name_).key("finding_id").text(alarm.finding_id);
  out.key("code")
      .text(alarm.code)
      .key("severity")
      .text(alarm.severity)
      .key("summary")
      .text(alarm.summary);
  out.key("start_time_ms").integer(alarm.start_ms);
  if (opened != nullptr) write_finding(out.key("finding"), *opened);
  return out.end_object().take();
}

void Notifier::update(const std::vector<Episode>& open_alarms, std::int64_t now_ms) {
  const MutexLock lock(mutex_);
  if (!load_once(now_ms)) return;
  std::set<std::string_view> open;
  for (const Episode& episode : open_alarms) {
    const Finding& finding = episode.finding;
    open.insert(finding.identity);
    // What only one check has found may come of two sources that were read a moment apart.
    if (announced_.contains(finding.identity) || episode.last_found_ms == episode.start_ms)
      continue;
    if (queue_.size() >= kMaxQueuedNotices) {
      notices_put_off.add();
      continue;
    }
    const Alarm alarm{episode.id, finding.code, std::string(name_of(finding.severity)),
                      finding.summary, episode.start_ms};
    announced_[finding.identity] = alarm;
    queue_.push_back({finding.identity, alarm, body_of(alarm, &finding, now_ms)});
  }
  for (auto entry = announced_.begin(); entry != announced_.end();) {
    const bool may_be_found_again =
        entry->second.start_ms < *loaded_ms_ && now_ms < *loaded_ms_ + kTimeToFindAgainMs;
    const bool closes = !open.contains(entry->first) && !may_be_found_again;
    if (closes)
      queue_.push_back({entry->first, std::nullopt, body_of(entry->second, nullptr, now_ms)});
    entry = closes ? announced_.erase(entry) : std::next(entry);
  }
  if (!queue_.empty()) sender_.wake();
}

Status Notifier::save_posted() {
  JsonWriter out;
  out.begin_object();
  {
    const MutexLock lock(mutex_);
    for (const auto& [identity, alarm] : posted_) {
      out.key(identity)
          .begin_object()
          .key("finding_id")
          .text(alarm.finding_id)
          .key("code")
          .text(alarm.code);
      out.key("severity")
          .text(alarm.severity)
          .key("summary")
          .text(alarm.summary)
          .key("start_ms")
          .integer(alarm.start_ms)
          .end_object();
    }
  }
  return links_.save(out.end_object().take());
}

Clock::duration Notifier::send_next() {
  if (has_unsaved_) has_unsaved_ = !save_posted();
  if (Clock::now() < retry_at_) return retry_at_ - Clock::now();
  std::optional<Notice> notice;
  if (const MutexLock lock(mutex_); !queue_.empty()) notice = queue_.front();
  if (!notice) return has_unsaved_ ? Clock::duration(5s) : Clock::duration(1h);

  const Status sent = links_.post(notice->body);
  const bool is_refused = !sent && sent.error().kind == ErrorKind::InvalidArgument;
  links_.report(sent ? ""
                     : fmt::format("A notification {}: {}.",
                                   is_refused ? "was dropped" : "waits to be tried again",
                                   sent.error().message));
  if (!sent && !is_refused) {
    notice_retries.add();
    retry_at_ = after(std::exchange(retry_, std::min<Clock::duration>(2 * retry_, kLongestRetry)));
    return 0s;
  }
  (is_refused ? notices_refused : notices_sent).add();
  retry_ = first_retry_;
  has_unsaved_ = true;
  const MutexLock lock(mutex_);
  queue_.pop_front();
  posted_.erase(notice->identity);
  if (notice->opened) posted_[notice->identity] = *notice->opened;
  return 0s;
}

}  // namespace rayscope
