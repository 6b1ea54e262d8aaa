#include "server/s3/s3_client.h"

#include <algorithm>
#include <pugixml.hpp>

#include "absl/strings/str_cat.h"
#include "core/sha256.h"
#include "core/status_macros.h"
#include "server/clock.h"
#include "server/this_work.h"

namespace simplexnet {
namespace {

// How long a request is tried again while S3 says that it is busy.
constexpr double kRetrySeconds = 10, kQuickRetrySeconds = 1;
// A store that gives no answer is more likely down than busy, and local copies may serve.
constexpr int kMostTriesWithoutAnswer = 3;
constexpr double kSecondsDownAfterTimeout = 5;

absl::StatusOr<std::string> Digest(Blob* body) {
  Sha256 hash;
  std::string buffer;
  for (int64_t offset = 0; body != nullptr && offset < body->size(); offset += buffer.size()) {
    buffer.resize(std::min<int64_t>(body->size() - offset, 1 << 20));
    SN_RETURN_IF_ERROR(this_work::Interrupted());
    SN_RETURN_IF_ERROR(body->Read(offset, buffer));
    hash.Add(buffer);
  }
  return hash.Finish();
}

std::string CodeOf(const Http::Response& response) {
  if (response.ok()) return "";
  pugi::xml_document document;
  document.load_buffer(response.body.data(), response.body.size());
  return document.child("Error").child_value("Code");
}

// Quotes only the error's code: the rest of the reply can echo the signed request.
absl::Status StatusOf(const Http::Response& response) {
  if (response.ok()) return absl::OkStatus();
  const long http = response.status;
  if (http == 0)
    return absl::UnavailableError("the S3 store cannot be reached: " + response.failure);
  const std::string code = CodeOf(response);
  const std::string message =
      absl::StrCat("the S3 store answered HTTP ", http, code.empty() ? "" : " ", code);
  if (http == 404 && code != "NoSuchBucket") return absl::NotFoundError(message);
  if (http == 416) return absl::DataLossError("the object is cut short");
  if (response.transient() || code == "RequestTimeout" || code == "OperationAborted") {
    return absl::UnavailableError(message);
  }
  return absl::FailedPreconditionError(
      absl::StrCat(message, ": check --store, --s3-endpoint, --s3-region and the keys"));
}

}  // namespace

S3Client::S3Client(S3Options options, std::string bucket)
    : options_(std::move(options)),
      bucket_(std::move(bucket)),
      credentials_(options_.keys, http_) {}

absl::StatusOr<S3Client::Response> S3Client::Send(const Request& request) {
  Http::Request http = {
      .method = request.method,
      .url = absl::StrCat(options_.endpoint, "/", bucket_, request.key.empty() ? "" : "/",
                          request.key, request.query.empty() ? "" : "?", request.query),
      .headers = request.headers,
      .body = request.body,
      .region = options_.region,
      .quick = request.quick};
  SN_ASSIGN_OR_RETURN(const std::string body_sha256, Digest(request.body));
  http.headers.push_back("x-amz-content-sha256: " + body_sha256);

  absl::StatusOr<Response> response = absl::UnavailableError("the S3 store does not answer");
  int unanswered = 0;
  SN_RETURN_IF_ERROR(this_work::Retry(request.quick ? kQuickRetrySeconds : kRetrySeconds, [&] {
    // After a timeout, the calls behind it should not each wait for one of their own.
    if (SteadySeconds() < down_until_) return absl::OkStatus();
    SN_ASSIGN_OR_RETURN(response, SendSigned(http));
    if (response->timed_out) down_until_ = SteadySeconds() + kSecondsDownAfterTimeout;
    // Keys that have expired may yet be renewed, and a finished build should wait for that.
    if (options_.keys.keys.access_key.empty() && CodeOf(*response) == "ExpiredToken") {
      response =
          absl::UnavailableError("the S3 store answered ExpiredToken, and there are no newer keys");
      return absl::OkStatus();
    }
    const bool give_up = response->status == 0 && ++unanswered == kMostTriesWithoutAnswer;
    return give_up ? absl::OkStatus() : StatusOf(*response);
  }));
  if (response.ok()) SN_RETURN_IF_ERROR(StatusOf(*response));
  return response;
}

absl::StatusOr<S3Client::Response> S3Client::SendSigned(Http::Request& request) {
  SN_ASSIGN_OR_RETURN(request.keys, credentials_.Get());
  SN_ASSIGN_OR_RETURN(Response response, http_.Send(request));
  // ExpiredToken has the status 400, and other faults of keys 403. The answer to a HEAD names
  // neither.
  if (response.status != 400 && response.status != 403) return response;
  credentials_.Refused(request.keys);
  SN_ASSIGN_OR_RETURN(const AwsKeys renewed, credentials_.Get());
  if (renewed == request.keys) return response;
  request.keys = renewed;
  return http_.Send(request);
}

}  // namespace simplexnet
