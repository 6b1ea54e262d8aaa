#pragma once

#include <cmath>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "server/s3/http.h"

namespace simplexnet {

// Where keys come from: the first of these three that is set.
struct KeySources {
  AwsKeys keys;
  // An OpenID Connect token, which STS exchanges for temporary keys.
  std::string token_file, role, session_name = "simplexnet", sts_endpoint;
  // A profile in a credentials file. Unless the user named either, both may be missing.
  std::string file, profile = "default";
  bool named_by_user = false;
};

// Keys that are renewed before they expire. Thread-safe.
class Credentials {
 public:
  Credentials(KeySources sources, Http& http) : sources_(std::move(sources)), http_(http) {}

  // If renewal fails, the old keys serve for as long as they are valid.
  absl::StatusOr<AwsKeys> Get();
  // Makes the next Get renew them, if these are still the keys.
  void Refused(const AwsKeys& keys);

 private:
  // The times are in SteadySeconds.
  struct Lease {
    AwsKeys keys;
    double renewal = HUGE_VAL, expiry = HUGE_VAL;
  };

  absl::StatusOr<Lease> AssumeRole() const;
  absl::StatusOr<Lease> ReadProfile() const;

  const KeySources sources_;
  Http& http_;
  std::mutex mutex_;
  Lease lease_{.renewal = 0, .expiry = 0};
};

}  // namespace simplexnet
