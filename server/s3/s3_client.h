#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/s3/s3_store.h"

namespace simplexnet {

// Signed HTTP requests to one bucket, with path-style addresses. Thread-safe.
class S3Client {
 public:
  struct Request {
    std::string method;
    // Both are signed as they stand, so they must be canonical: encoded, and sorted by name.
    std::string key, query;
    std::vector<std::string> headers;
    Blob* body = nullptr;
    // Gives up soon, for a question that a cached answer can stand in for.
    bool quick = false;
  };

  using Response = Http::Response;

  S3Client(S3Options options, std::string bucket);

  // Retries what may pass. A missing key gives NotFound, an outage Unavailable, and a refusal
  // FailedPrecondition.
  absl::StatusOr<Response> Send(const Request& request);

 private:
  absl::StatusOr<Response> SendSigned(Http::Request& request);

  const S3Options options_;
  const std::string bucket_;
  Http http_;
  Credentials credentials_;
  std::atomic<double> down_until_ = 0;  // In SteadySeconds.
};

}  // namespace simplexnet
