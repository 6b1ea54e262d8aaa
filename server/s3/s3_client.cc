#include "server/s3/s3_client.h"

#include <curl/curl.h>

#include <algorithm>
#include <pugixml.hpp>
#include <thread>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/proxy.h"
#include "core/sha256.h"
#include "core/status_macros.h"
#include "server/clock.h"

namespace simplexnet {
namespace {

constexpr int kAttempts = 3;
constexpr long kConnectMilliseconds = 3000, kQuickMilliseconds = 3000, kSilentSeconds = 30;
constexpr double kSecondsDownAfterTimeout = 5;
constexpr size_t kMostIdleHandles = 64;
constexpr size_t kMostResponseBytes = 64 << 20;

absl::StatusOr<std::string> Digest(Blob* body) {
  Sha256 hash;
  std::string buffer;
  for (int64_t offset = 0; body != nullptr && offset < body->size(); offset += buffer.size()) {
    buffer.resize(std::min<int64_t>(body->size() - offset, 1 << 20));
    SN_RETURN_IF_ERROR(body->Read(offset, buffer));
    hash.Add(buffer);
  }
  return hash.Finish();
}

struct Upload {
  Blob* body;
  int64_t offset = 0;
};

size_t ReadUpload(char* data, size_t /*one*/, size_t capacity, Upload* upload) {
  const size_t count = std::min<int64_t>(capacity, upload->body->size() - upload->offset);
  const int64_t offset = std::exchange(upload->offset, upload->offset + count);
  return upload->body->Read(offset, {data, count}).ok() ? count : CURL_READFUNC_ABORT;
}

size_t AppendResponse(const char* data, size_t /*one*/, size_t count, std::string* body) {
  if (body->size() + count > kMostResponseBytes) return 0;
  body->append(data, count);
  return count;
}

int64_t ObjectSize(CURL* curl) {
  curl_off_t length = 0;
  curl_easy_getinfo(curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
  int64_t size = length;
  curl_header* header = nullptr;
  if (curl_easy_header(curl, "Content-Range", 0, CURLH_HEADER, -1, &header) == CURLHE_OK) {
    const std::string range = header->value;  // bytes FIRST-LAST/SIZE
    if (!absl::SimpleAtoi(range.substr(range.rfind('/') + 1), &size)) return length;
  }
  return size;
}

// Quotes only the error's code: the rest of the reply can echo the signed request.
absl::Status StatusOf(long http, const std::string& body) {
  if (http / 100 == 2) return absl::OkStatus();
  pugi::xml_document document;
  document.load_buffer(body.data(), body.size());
  const std::string code = document.child("Error").child_value("Code");
  const std::string message =
      absl::StrCat("the S3 store answered HTTP ", http, code.empty() ? "" : " ", code);
  if (http == 404 && code != "NoSuchBucket") return absl::NotFoundError(message);
  if (http == 416) return absl::DataLossError("the object is cut short");
  if (http >= 500 || http == 408 || http == 429 || code == "RequestTimeout") {
    return absl::UnavailableError(message);
  }
  return absl::FailedPreconditionError(
      absl::StrCat(message, ": check --store, --s3-endpoint, --s3-region and the keys"));
}

}  // namespace

S3Client::S3Client(S3Options options, std::string bucket)
    : options_(std::move(options)), bucket_(std::move(bucket)) {
  curl_global_init(CURL_GLOBAL_DEFAULT);
}

absl::StatusOr<S3Client::Response> S3Client::Send(const Request& request) {
  SN_ASSIGN_OR_RETURN(const std::string body_sha256, Digest(request.body));
  for (int attempt = 1;; ++attempt) {
    // After a timeout, the calls behind it should not each wait for one of their own.
    if (SteadySeconds() < down_until_)
      return absl::UnavailableError("the S3 store does not answer");
    absl::StatusOr<Response> response = SendOnce(request, body_sha256);
    if (!absl::IsUnavailable(response.status()) || attempt == kAttempts) return response;
    if (!request.quick) std::this_thread::sleep_for(std::chrono::milliseconds(50 << attempt));
  }
}

absl::StatusOr<S3Client::Response> S3Client::SendOnce(const Request& request,
                                                      const std::string& body_sha256) {
  Handle handle = TakeHandle();
  CURL* curl = handle.get();
  const std::string url =
      absl::StrCat(options_.endpoint, "/", bucket_, request.key.empty() ? "" : "/", request.key,
                   request.query.empty() ? "" : "?", request.query);
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  // Whoever reads a signed request can send it again.
  const bool signed_in_clear = url.starts_with("http://") && !options_.access_key.empty();
  if (!MayUseProxy(url, signed_in_clear)) curl_easy_setopt(curl, CURLOPT_PROXY, "");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, kConnectMilliseconds);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, request.quick ? kQuickMilliseconds : 0L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, kSilentSeconds);

  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl_slist_append(nullptr, ("x-amz-content-sha256: " + body_sha256).c_str()),
      curl_slist_free_all);
  for (const std::string& header : request.headers)
    curl_slist_append(headers.get(), header.c_str());
  if (!options_.session_token.empty()) {
    curl_slist_append(headers.get(), ("x-amz-security-token: " + options_.session_token).c_str());
  }
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  if (!options_.access_key.empty()) {
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, ("aws:amz:" + options_.region + ":s3").c_str());
    curl_easy_setopt(curl, CURLOPT_USERNAME, options_.access_key.c_str());
    curl_easy_setopt(curl, CURLOPT_PASSWORD, options_.secret_key.c_str());
  }

  Upload upload{request.body};
  if (request.body != nullptr) {
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, curl_off_t{request.body->size()});
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, ReadUpload);
    curl_easy_setopt(curl, CURLOPT_READDATA, &upload);
  }
  if (request.method == "HEAD") curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  Response response;
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, AppendResponse);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &response.body);

  if (const CURLcode code = curl_easy_perform(curl); code != CURLE_OK) {
    if (code == CURLE_OPERATION_TIMEDOUT) down_until_ = SteadySeconds() + kSecondsDownAfterTimeout;
    return absl::UnavailableError(
        absl::StrCat("the S3 store cannot be reached: ", curl_easy_strerror(code)));
  }
  long http = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &http);
  response.object_size = ObjectSize(curl);
  curl_easy_reset(curl);
  if (const std::lock_guard lock(mutex_); idle_.size() < kMostIdleHandles) {
    idle_.push_back(std::move(handle));
  }
  SN_RETURN_IF_ERROR(StatusOf(http, response.body));
  return response;
}

S3Client::Handle S3Client::TakeHandle() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) return {curl_easy_init(), curl_easy_cleanup};
  Handle handle = std::move(idle_.back());
  idle_.pop_back();
  return handle;
}

}  // namespace simplexnet
