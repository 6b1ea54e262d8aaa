#include "server/s3/credentials.h"

#include <algorithm>
#include <pugixml.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "core/status_macros.h"
#include "server/clock.h"

namespace simplexnet {
namespace {

// Temporary keys are renewed this long before they expire, or at half their life if that is later.
constexpr double kSecondsBeforeExpiry = 300;
// A file does not say when its keys expire, and whoever writes it may replace them at any time.
constexpr double kSecondsBetweenReads = 60;
constexpr double kSecondsBetweenTries = 5;

template <typename... Parts>
absl::Status BadSetting(const Parts&... parts) {
  return absl::FailedPreconditionError(absl::StrCat(parts...));
}

// The lines `name = value` under `[profile]`, in the INI form that AWS's tools write.
AwsKeys KeysOfProfile(absl::string_view text, const std::string& profile) {
  AwsKeys keys;
  bool inside = false;
  for (absl::string_view line :
       absl::StrSplit(absl::StripPrefix(text, "\xEF\xBB\xBF"), absl::ByAnyChar("\r\n"))) {
    line = absl::StripAsciiWhitespace(line);
    if (absl::ConsumePrefix(&line, "[")) {
      inside = absl::StripAsciiWhitespace(line.substr(0, line.find(']'))) == profile;
    } else if (const size_t equals = line.find('='); inside && equals != line.npos) {
      const std::string name =
          absl::AsciiStrToLower(absl::StripAsciiWhitespace(line.substr(0, equals)));
      line = absl::StripAsciiWhitespace(line.substr(equals + 1));
      const std::string value(line.substr(0, line.find_first_of(" \t")));  // Drops a comment.
      if (name == "aws_access_key_id") keys.access_key = value;
      if (name == "aws_secret_access_key") keys.secret_key = value;
      if (name == "aws_session_token") keys.session_token = value;
    }
  }
  return keys;
}

}  // namespace

absl::StatusOr<AwsKeys> Credentials::Get() {
  if (!sources_.keys.access_key.empty()) return sources_.keys;
  std::unique_lock lock(mutex_);
  const double now = SteadySeconds();
  if (now < std::min(lease_.renewal, lease_.expiry)) return lease_.keys;
  lease_.renewal = now + kSecondsBetweenTries;  // Other calls go on with the old keys meanwhile.
  lock.unlock();
  const absl::StatusOr<Lease> lease = sources_.token_file.empty() ? ReadProfile() : AssumeRole();
  lock.lock();
  if (lease.ok()) lease_ = *lease;
  if (lease.ok() || SteadySeconds() < lease_.expiry) return lease_.keys;
  return lease.status();
}

void Credentials::Refused(const AwsKeys& keys) {
  const std::lock_guard lock(mutex_);
  if (keys == lease_.keys) lease_.renewal = 0;
}

absl::StatusOr<Credentials::Lease> Credentials::AssumeRole() const {
  // It is read each time, since Kubernetes replaces it.
  const absl::StatusOr<std::string> token = ReadAll(FileSystem::Posix().Open(sources_.token_file));
  if (!token.ok()) return BadSetting("AWS_WEB_IDENTITY_TOKEN_FILE: ", token.status().message());
  const std::string form = absl::StrCat(
      "Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleArn=", PercentEncode(sources_.role),
      "&RoleSessionName=", PercentEncode(sources_.session_name),
      "&WebIdentityToken=", PercentEncode(std::string(absl::StripAsciiWhitespace(*token))));
  SN_ASSIGN_OR_RETURN(
      const Http::Response response,
      http_.Send({.method = "POST", .url = sources_.sts_endpoint, .form = form, .quick = true}));
  pugi::xml_document document;
  document.load_buffer(response.body.data(), response.body.size());
  if (!response.ok()) {
    const std::string code =
        document.first_element_by_path("ErrorResponse/Error").child_value("Code");
    const std::string message =
        absl::StrCat("STS gave no keys for the S3 store: ",
                     response.status == 0 ? response.failure
                                          : absl::StrCat("HTTP ", response.status, " ", code));
    // STS gives these two the status 400.
    const bool transient =
        response.transient() || code == "Throttling" || code == "IDPCommunicationError";
    return transient ? absl::UnavailableError(message)
                     : BadSetting(message, "; check AWS_ROLE_ARN and AWS_WEB_IDENTITY_TOKEN_FILE");
  }
  const pugi::xml_node keys = document.first_element_by_path(
      "AssumeRoleWithWebIdentityResponse/AssumeRoleWithWebIdentityResult/Credentials");
  absl::Time expiry;
  if (!absl::ParseTime(absl::RFC3339_full, keys.child_value("Expiration"), &expiry, nullptr)) {
    return BadSetting(sources_.sts_endpoint, " does not answer as STS does");
  }
  const double now = SteadySeconds(), life = absl::ToDoubleSeconds(expiry - absl::Now());
  return Lease{{keys.child_value("AccessKeyId"), keys.child_value("SecretAccessKey"),
                keys.child_value("SessionToken")},
               now + life - std::min(life / 2, kSecondsBeforeExpiry),
               now + life};
}

absl::StatusOr<Credentials::Lease> Credentials::ReadProfile() const {
  const absl::StatusOr<std::string> text = ReadAll(FileSystem::Posix().Open(sources_.file));
  const AwsKeys keys = KeysOfProfile(text.value_or(""), sources_.profile);
  if (keys.access_key.empty() != keys.secret_key.empty() ||
      (keys.access_key.empty() && sources_.named_by_user)) {
    if (!text.ok()) return BadSetting("the credentials file: ", text.status().message());
    return BadSetting(sources_.file, " needs aws_access_key_id and aws_secret_access_key under [",
                      sources_.profile, "], in UTF-8");
  }
  return Lease{keys, SteadySeconds() + kSecondsBetweenReads};
}

}  // namespace simplexnet
