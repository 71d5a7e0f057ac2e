#include "aws/credential_sources.h"

#include "aws/metadata.h"
#include "aws/profiles.h"
#include "aws/protocol.h"
#include "base/child_process.h"
#include "base/json.h"
#include "base/system.h"
#include "base/text.h"
#include "base/units.h"

namespace rayscope::aws {
namespace {

constexpr Millis kContainerTime = 5s;
constexpr Millis kProcessTime = 60s;
constexpr std::size_t kMaxProcessOutput = 64 << 10;
constexpr int kMaxRoleChain = 8;

// Errors must not quote a source's reply, because it may hold keys.
Result<Keys> validate_keys(Keys keys, std::string_view expiry, std::string_view source) {
  if (keys.id.empty() || keys.secret.empty()) return invalid("{} gave no keys", source);
  if (expiry.empty()) return keys;
  const auto time = parse_time_ms(expiry, unix_ms());
  if (!time) return invalid("{} gave an expiry that is not a time", source);
  keys.expires_ms = *time;
  return keys;
}

Result<Keys> keys_in_json(std::string_view text, std::string_view source) {
  const auto json = parse_json(text);
  const auto field = [&](std::string_view name) {
    return std::string(json ? text_of(member(*json, name)) : "");
  };
  return validate_keys(
      {field("AccessKeyId"), field("SecretAccessKey"), field("Token") + field("SessionToken")},
      field("Expiration"), source);
}

Result<Keys> from_sts(const Call& call, const std::string& region, const Keys* caller) {
  TRY_ASSIGN(const std::string xml, send(call, region, caller));
  return validate_keys({xml_text(xml, "AccessKeyId"), xml_text(xml, "SecretAccessKey"),
                        xml_text(xml, "SessionToken")},
                       xml_text(xml, "Expiration"), "STS");
}

Fields role_form(const std::string& role, const std::string& session) {
  return {{"RoleArn", role}, {"RoleSessionName", session.empty() ? "rayscope" : session}};
}

Result<Keys> from_web_identity(Fields form, const std::string& token_file,
                               const std::string& region) {
  TRY_ASSIGN(const std::string token, read_file(expand_home(token_file)));
  form.emplace_back("WebIdentityToken", trim(token));
  return from_sts({Service::Sts, "AssumeRoleWithWebIdentity", "", std::move(form)}, region,
                  nullptr);
}

Result<Keys> from_environment() {
  const auto value = [](const char* name) { return std::string(trim(env(name).value_or(""))); };
  return validate_keys(
      {value("AWS_ACCESS_KEY_ID"), value("AWS_SECRET_ACCESS_KEY"), value("AWS_SESSION_TOKEN")}, "",
      "AWS_ACCESS_KEY_ID with AWS_SECRET_ACCESS_KEY");
}

std::optional<std::string> container_url() {
  const auto path = env("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
  return path ? "http://169.254.170.2" + *path : env("AWS_CONTAINER_CREDENTIALS_FULL_URI");
}

Result<Keys> from_container() {
  TRY_ASSIGN(const Endpoint endpoint, Endpoint::parse(container_url().value_or("")));
  const std::string& host = endpoint.server.host;
  if (!endpoint.is_secure && !is_loopback(host) && host != "169.254.170.2" &&
      host != "169.254.170.23" && host != "fd00:ec2::23") {
    return invalid("AWS_CONTAINER_CREDENTIALS_FULL_URI needs https for the host {}", quote(host));
  }
  std::string token = env("AWS_CONTAINER_AUTHORIZATION_TOKEN").value_or("");
  if (const auto path = env("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")) {
    TRY_ASSIGN(token, read_file(*path));
  }
  HttpRequest request{.target = endpoint.target};
  if (!token.empty()) request.headers.emplace_back("Authorization", trim(token));
  const auto reply = endpoint.fetch(request, after(kContainerTime));
  if (!reply) return invalid("the container's credential service: {}", reply.error().message);
  return keys_in_json(reply->body,
                      fmt::format("the container's credential service (HTTP {})", reply->status));
}

Result<Keys> from_instance() {
  TRY_ASSIGN(const InstanceMetadata metadata, InstanceMetadata::open());
  TRY_ASSIGN(const std::string role, metadata.get("iam/security-credentials/"));
  TRY_ASSIGN(const std::string json,
             metadata.get("iam/security-credentials/" + percent_encode(role)));
  TRY_ASSIGN(Keys keys, keys_in_json(json, "the instance's role"));
  keys.are_from_instance = true;
  return keys;
}

Result<Keys> from_process(const std::string& command) {
  TRY_ASSIGN(const auto process, ChildProcess::start({"sh", "-c", command}, "/dev/null"));
  const Deadline deadline = after(kProcessTime);
  std::string output;
  while (output.size() < kMaxProcessOutput) {
    TRY_ASSIGN(const std::string piece, process->read_some(deadline));
    if (piece.empty()) break;
    output += piece;
  }
  return keys_in_json(output, "credential_process");
}

Result<Keys> from_named_source(const std::string& source) {
  if (source == "Environment") return from_environment();
  if (source == "EcsContainer") return from_container();
  if (source == "Ec2InstanceMetadata") return from_instance();
  return invalid("role_arn needs a source_profile, credential_source or web_identity_token_file");
}

bool has_credential_settings(const Profile& profile) {
  return std::ranges::any_of(std::array{"aws_access_key_id", "role_arn", "credential_process",
                                        "sso_session", "sso_start_url"},
                             [&](const char* key) { return profile.contains(key); });
}

Result<Keys> from_profile(const Profiles& profiles, const std::string& name,
                          const std::string& region, int depth = 0) {
  if (!profiles.contains(name)) return invalid("there is no AWS profile {}", quote(name));
  if (depth > kMaxRoleChain) return invalid("source_profile goes in a circle at {}", quote(name));
  Profile profile = profiles.at(name);
  const bool has_keys = !profile["aws_access_key_id"].empty();
  // A profile that is named as a source gives its own keys, even if it also has a role. That
  // lets a profile be its own source_profile.
  if (!profile["role_arn"].empty() && (depth == 0 || !has_keys)) {
    Fields form = role_form(profile["role_arn"], profile["role_session_name"]);
    if (const std::string& file = profile["web_identity_token_file"]; !file.empty()) {
      return from_web_identity(form, file, region);
    }
    if (!profile["external_id"].empty()) form.emplace_back("ExternalId", profile["external_id"]);
    const std::string& source = profile["source_profile"];
    TRY_ASSIGN(const Keys caller, source.empty()
                                      ? from_named_source(profile["credential_source"])
                                      : from_profile(profiles, source, region, depth + 1));
    return from_sts({Service::Sts, "AssumeRole", "", form}, region, &caller);
  }
  if (has_keys) {
    return validate_keys({profile["aws_access_key_id"], profile["aws_secret_access_key"],
                          profile["aws_session_token"]},
                         "", "the profile " + quote(name));
  }
  if (!profile["credential_process"].empty()) return from_process(profile["credential_process"]);
  return invalid(
      "the profile {} has no keys, role or credential_process. For single sign-on, run "
      "eval \"$(aws configure export-credentials --format env)\" first.",
      quote(name));
}

}  // namespace

Result<Keys> find_keys(const std::string& region, bool may_ask_instance) {
  if (env("AWS_ACCESS_KEY_ID")) return from_environment();
  TRY_ASSIGN(const Profiles profiles, load_profiles());
  const std::string name = selected_profile();
  if (profiles.contains(name) ? has_credential_settings(profiles.at(name)) : name != "default") {
    return from_profile(profiles, name, region);
  }
  if (const auto file = env("AWS_WEB_IDENTITY_TOKEN_FILE")) {
    return from_web_identity(
        role_form(env("AWS_ROLE_ARN").value_or(""), env("AWS_ROLE_SESSION_NAME").value_or("")),
        *file, region);
  }
  if (container_url()) return from_container();
  if (!may_ask_instance) {
    return invalid(
        "none are in the environment or a profile. Set AWS_ACCESS_KEY_ID and "
        "AWS_SECRET_ACCESS_KEY.");
  }
  auto keys = from_instance();
  if (keys) return keys;
  return invalid("none are in the environment or a profile, and there is no instance role ({})",
                 keys.error().message);
}

Result<std::string> configured_region() {
  for (const char* variable : {"AWS_REGION", "AWS_DEFAULT_REGION"}) {
    if (const auto region = env(variable)) return *region;
  }
  TRY_ASSIGN(Profiles profiles, load_profiles());
  return profiles[selected_profile()]["region"];
}

Result<std::string> default_region() {
  TRY_ASSIGN(std::string region, configured_region());
  if (!region.empty()) return region;
  if (const auto metadata = InstanceMetadata::open()) return metadata->get("placement/region");
  return invalid("the AWS region is not known. Set AWS_REGION.");
}

}  // namespace rayscope::aws
