#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/store/file_system.h"

namespace simplexnet {

// Without a key, requests are not signed.
struct AwsKeys {
  std::string access_key, secret_key, session_token;

  bool operator==(const AwsKeys&) const = default;
};

// As Signature Version 4 wants it: all but the unreserved characters, in upper-case hex.
std::string PercentEncode(std::string_view text);

// HTTP requests to S3 and its token service, over connections that are kept open. Thread-safe.
class Http {
 public:
  struct Request {
    std::string method, url;
    std::vector<std::string> headers;
    Blob* body = nullptr;
    std::string form;  // In place of a body. It counts as a secret.
    AwsKeys keys;
    std::string region;  // Of the signature.
    bool quick = false;  // Gives up after a few seconds, even if bytes still arrive.
  };

  struct Response {
    long status = 0;
    std::string body;
    int64_t object_size = 0;  // Of the whole object, also if a range was asked for.
    bool timed_out = false;
    std::string failure;  // Why there is no answer, if `status` is 0.

    bool ok() const { return status / 100 == 2; }
    // Whether the same request may succeed later.
    bool transient() const {
      return status == 0 || status >= 500 || status == 408 || status == 429;
    }
  };

  Http();
  ~Http();

  // Fails only if this thread's work is interrupted.
  absl::StatusOr<Response> Send(const Request& request);

 private:
  class Connection;

  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace simplexnet
