#include "model/known_secrets.h"

#include <algorithm>

#include "base/counters.h"
#include "base/text.h"
#include "model/secrets.h"

namespace rayscope {
namespace {

using Texts = std::vector<std::string>;

LossCounter forgotten("secrets_forgotten",
                      "Secrets that are no longer masked in logs, as there were too many.");

// Each line of a value is a secret of its own, so that a log can be masked a few lines at a time.
void add_value(std::string_view value, Texts& found) {
  for (const std::string_view whole_line : split(value, '\n')) {
    const std::string_view line = trim(whole_line);
    const bool is_masked = line == kMask || line == "<redacted>" ||
                           line.find_first_not_of('*') == std::string_view::npos;
    if (line.size() < KnownSecrets::kShortest || is_masked) continue;
    const std::string in_json = JsonWriter().text(line).take();
    found.emplace_back(line);
    found.push_back(in_json.substr(1, in_json.size() - 2));
  }
}

void add_secret_of_url(std::string_view secret, Texts& found) {
  add_value(secret, found);
  std::string decoded;
  for (std::size_t at = 0; at < secret.size(); ++at) {
    const auto byte = secret[at] == '%' ? from_hex(secret.substr(at + 1, 2)) : std::nullopt;
    decoded += byte ? *byte : std::string(1, secret[at]);
    if (byte) at += 2;
  }
  add_value(decoded, found);
  // Older Ray names a download after its URL.
  std::string in_a_path(secret);
  std::ranges::replace_if(
      in_a_path, [](char c) { return std::string_view("/:@+().").find(c) != std::string::npos; },
      '_');
  add_value(in_a_path, found);
}

void add_secrets_of_urls(const Json& value, Texts& found) {
  for (const std::string_view secret : secrets_of_urls(text_of(value)))
    add_secret_of_url(secret, found);
  for (const Json& element : elements(value)) add_secrets_of_urls(element, found);
  for (const auto& entry : members(value)) add_secrets_of_urls(entry.value(), found);
}

}  // namespace

void KnownSecrets::learn(const Json& runtime_env) {
  Texts found;
  add_secrets_of_urls(runtime_env, found);
  for (const auto& variable : members(member(runtime_env, "env_vars"))) {
    if (names_a_secret(variable.key())) add_value(text_of(variable.value()), found);
  }
  const MutexLock lock(mutex_);
  const Texts& known = *list_;
  std::erase_if(found, [&](const auto& secret) { return std::ranges::count(known, secret) > 0; });
  if (found.empty()) return;
  std::ranges::sort(found);
  Texts list = known;
  std::ranges::unique_copy(found, std::back_inserter(list));
  if (const auto excess = std::ssize(list) - std::ptrdiff_t{kMost}; excess > 0) {
    list.erase(list.begin() + kept_for_good_, list.begin() + kept_for_good_ + excess);
    forgotten.add(excess);
  }
  list_ = std::make_shared<const Texts>(std::move(list));
}

void KnownSecrets::keep_for_good(std::string_view secret) {
  if (secret.size() < kShortest) return;
  const MutexLock lock(mutex_);
  Texts list = *list_;
  list.emplace(list.begin(), secret);
  ++kept_for_good_;
  list_ = std::make_shared<const Texts>(std::move(list));
}

KnownSecrets::List KnownSecrets::list() const {
  const MutexLock lock(mutex_);
  return list_;
}

}  // namespace rayscope
