#include "server/s3/http.h"

#include <curl/curl.h>

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "core/proxy.h"
#include "core/status_macros.h"
#include "server/this_work.h"

namespace simplexnet {
namespace {

constexpr long kConnectMilliseconds = 3000, kQuickMilliseconds = 3000, kSilentSeconds = 30;
constexpr size_t kMostIdleConnections = 64;
constexpr size_t kMostResponseBytes = 64 << 20;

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

}  // namespace

std::string PercentEncode(std::string_view text) {
  std::string encoded;
  for (const unsigned char c : text) {
    if (absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.' || c == '~') {
      encoded += static_cast<char>(c);
    } else {
      absl::StrAppendFormat(&encoded, "%%%02X", c);
    }
  }
  return encoded;
}

// curl_easy_perform cannot be stopped in less than a second, so a transfer is driven step by step.
class Http::Connection {
 public:
  CURL* curl() const { return easy_.get(); }

  absl::StatusOr<CURLcode> Perform() const {
    curl_multi_add_handle(multi_.get(), curl());
    const absl::Cleanup remove = [&] { curl_multi_remove_handle(multi_.get(), curl()); };
    int count = 0;
    while (curl_multi_perform(multi_.get(), &count) == CURLM_OK && count > 0) {
      SN_RETURN_IF_ERROR(this_work::Interrupted());
      curl_multi_poll(multi_.get(), nullptr, 0, 1000 * this_work::kSecondsBetweenPolls, nullptr);
    }
    const CURLMsg* done = curl_multi_info_read(multi_.get(), &count);
    return done != nullptr ? done->data.result : CURLE_FAILED_INIT;
  }

 private:
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_{curl_multi_init(), curl_multi_cleanup};
  std::unique_ptr<CURL, void (*)(CURL*)> easy_{curl_easy_init(), curl_easy_cleanup};
};

Http::Http() { curl_global_init(CURL_GLOBAL_DEFAULT); }

Http::~Http() = default;

absl::StatusOr<Http::Response> Http::Send(const Request& request) {
  std::unique_ptr<Connection> connection;
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    connection = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!connection) connection = std::make_unique<Connection>();
  CURL* curl = connection->curl();
  const AwsKeys& keys = request.keys;
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  // Whoever reads a signed request can send it again.
  const bool secret = !keys.access_key.empty() || !request.form.empty();
  if (!MayUseProxy(request.url, secret && request.url.starts_with("http://"))) {
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
  }
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, kConnectMilliseconds);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, request.quick ? kQuickMilliseconds : 0L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, kSilentSeconds);

  curl_slist* headers = nullptr;
  const absl::Cleanup free_headers = [&] { curl_slist_free_all(headers); };
  for (const std::string& header : request.headers)
    headers = curl_slist_append(headers, header.c_str());
  if (!keys.session_token.empty()) {
    headers = curl_slist_append(headers, ("x-amz-security-token: " + keys.session_token).c_str());
  }
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
  if (!keys.access_key.empty()) {
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, ("aws:amz:" + request.region + ":s3").c_str());
    curl_easy_setopt(curl, CURLOPT_USERNAME, keys.access_key.c_str());
    curl_easy_setopt(curl, CURLOPT_PASSWORD, keys.secret_key.c_str());
  }

  Upload upload{request.body};
  if (request.body != nullptr) {
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, curl_off_t{request.body->size()});
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, ReadUpload);
    curl_easy_setopt(curl, CURLOPT_READDATA, &upload);
  }
  if (!request.form.empty()) curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.form.c_str());
  if (request.method == "HEAD") curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  Response response;
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, AppendResponse);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &response.body);

  SN_ASSIGN_OR_RETURN(const CURLcode code, connection->Perform());
  if (code != CURLE_OK) {
    return Response{.timed_out = code == CURLE_OPERATION_TIMEDOUT,
                    .failure = curl_easy_strerror(code)};
  }
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
  response.object_size = ObjectSize(curl);
  curl_easy_reset(curl);
  const std::lock_guard lock(mutex_);
  if (idle_.size() < kMostIdleConnections) idle_.push_back(std::move(connection));
  return response;
}

}  // namespace simplexnet
