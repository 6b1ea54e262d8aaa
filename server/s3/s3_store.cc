#include "server/s3/s3_store.h"

#include <algorithm>
#include <pugixml.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "core/status_macros.h"
#include "server/s3/indexed_store.h"
#include "server/s3/s3_client.h"

namespace simplexnet {
namespace {

// An object's time cannot be set, so an empty one beside it records its last use.
constexpr std::string_view kMarkSuffix = ".used";
static_assert(kNetworkSuffix < kMarkSuffix, "a listing gives the network before its mark");

// Enough for most heads, so that listing a network takes one request.
constexpr int64_t kFirstWindow = 16 << 10;
constexpr int64_t kLargestWindow = 16 << 20;

// Reads ahead in growing ranges. Every build of an id has the same size, and differs only in its
// head, which has its own checksum. So a replacement during a read is at worst DataLoss.
class Object final : public Blob {
 public:
  Object(S3Client& client, std::string key) : client_(client), key_(std::move(key)) {}

  absl::Status Fetch(int64_t offset) {
    const std::string range = absl::StrCat("Range: bytes=", offset, "-", offset + next_window_ - 1);
    SN_ASSIGN_OR_RETURN(S3Client::Response response, client_.Send({"GET", key_, "", {range}}));
    if (offset == 0) size_ = response.object_size;
    window_ = std::move(response.body);
    start_ = offset;
    next_window_ = std::min(32 * next_window_, kLargestWindow);
    return absl::OkStatus();
  }

  int64_t size() const override { return size_; }

  absl::Status Read(int64_t offset, std::span<char> bytes) override {
    while (!bytes.empty()) {
      if (offset < start_ || offset >= start_ + std::ssize(window_)) {
        SN_RETURN_IF_ERROR(Fetch(offset));
        if (window_.empty()) return absl::DataLossError("the object is cut short");
      }
      const size_t count = window_.copy(bytes.data(), bytes.size(), offset - start_);
      offset += count;
      bytes = bytes.subspan(count);
    }
    return absl::OkStatus();
  }

 private:
  S3Client& client_;
  const std::string key_;
  std::string window_;
  int64_t size_ = 0, start_ = 0, next_window_ = kFirstWindow;
};

class S3Store final : public Store {
 public:
  S3Store(S3Client& client, std::string prefix, std::string scratch_folder)
      : client_(client), prefix_(std::move(prefix)), scratch_folder_(std::move(scratch_folder)) {}

  absl::Status Put(const Id& id, Writer write) override {
    SN_ASSIGN_OR_RETURN(const auto file, CreateScratch(FileSystem::Posix(), scratch_folder_));
    SN_RETURN_IF_ERROR(write(*file));
    return client_.Send({.method = "PUT", .key = Key(id), .body = file.get()}).status();
  }

  absl::StatusOr<std::unique_ptr<Blob>> Open(const Id& id) override {
    auto object = std::make_unique<Object>(client_, Key(id));
    SN_RETURN_IF_ERROR(object->Fetch(0));
    return object;
  }

  absl::StatusOr<FileInfo> Stat(const Id& id) override {
    SN_ASSIGN_OR_RETURN(const S3Client::Response response,
                        client_.Send({.method = "HEAD", .key = Key(id), .quick = true}));
    return FileInfo{response.object_size};
  }

  absl::Status MarkUsed(const Id& id) override {
    return client_.Send({"PUT", Key(id, kMarkSuffix), "", {"Content-Length: 0"}, nullptr, true})
        .status();
  }

  absl::Status Delete(const Id& id) override {
    SN_RETURN_IF_ERROR(Stat(id).status());  // S3 reports success for a missing key too.
    SN_RETURN_IF_ERROR(client_.Send({"DELETE", Key(id)}).status());
    client_.Send({"DELETE", Key(id, kMarkSuffix)}).IgnoreError();
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Entry>> List(const IdRange& range) override {
    std::vector<Entry> entries;
    std::string after = range.after.text().empty() ? "" : Key(range.after, kMarkSuffix), token;
    // One entry too many shows that the one before has met its mark. No id starts beyond an f.
    while (entries.size() <= range.limit && after < prefix_ + "g") {
      const size_t keys = 2 * std::min<size_t>(range.limit - entries.size(), 499) + 2;
      const std::string query = absl::StrCat(
          token.empty() ? "" : "continuation-token=" + PercentEncode(token) + "&",
          "list-type=2&max-keys=", keys, "&prefix=", PercentEncode(prefix_ + range.prefix.text()),
          after.empty() || !token.empty() ? "" : "&start-after=" + PercentEncode(after));
      SN_ASSIGN_OR_RETURN(const S3Client::Response response, client_.Send({"GET", "", query}));
      pugi::xml_document document;
      document.load_buffer(response.body.data(), response.body.size());
      const pugi::xml_node page = document.child("ListBucketResult");
      const std::pair before(after, token);
      for (const pugi::xml_node object : page.children("Contents")) {
        after = object.child_value("Key");
        Take(object, range, entries);
      }
      // A page may be truncated although it has fewer keys than were asked for, or none.
      if (page && !page.child("IsTruncated").text().as_bool()) break;
      token = page.child_value("NextContinuationToken");
      if (after == before.first && (token.empty() || token == before.second)) {
        return absl::FailedPreconditionError("--s3-endpoint does not answer as S3 does");
      }
    }
    if (entries.size() > range.limit) entries.resize(range.limit);
    return entries;
  }

 private:
  std::string Key(const Id& id, std::string_view suffix = kNetworkSuffix) const {
    return prefix_ + id.text() + std::string(suffix);
  }

  void Take(pugi::xml_node object, const IdRange& range, std::vector<Entry>& entries) const {
    std::string_view name = object.child_value("Key");
    if (!name.starts_with(prefix_)) return;
    name.remove_prefix(prefix_.size());
    absl::Time time = absl::Now();
    absl::ParseTime(absl::RFC3339_full, object.child_value("LastModified"), &time, nullptr);
    const double seconds = absl::ToDoubleSeconds(time - absl::UnixEpoch());
    if (const std::optional<Id> id = Id::OfName(name, kNetworkSuffix); id && range.Holds(*id)) {
      entries.push_back(
          {*id, object.child("Size").text().as_llong(), seconds, object.child_value("ETag")});
    } else if (!entries.empty() && Id::OfName(name, kMarkSuffix) == entries.back().id) {
      entries.back().last_used = std::max(entries.back().last_used, seconds);
    }
  }

  S3Client& client_;
  const std::string prefix_;  // Empty, or ends in a slash.
  const std::string scratch_folder_;
};

// The folders' names sort after every id, so a listing of networks ends before them.
struct Bucket {
  Bucket(S3Options options, std::string name, const std::string& prefix,
         const std::string& scratch_folder)
      : client(std::move(options), std::move(name)),
        objects(client, prefix, scratch_folder),
        index(client, prefix + "index/", scratch_folder),
        samples(client, prefix + "samples/", scratch_folder),
        pending(client, prefix + "pending/", scratch_folder) {}

  S3Client client;
  S3Store objects, index, samples, pending;
  IndexedStore networks{objects, index};
  const RemoteStores stores{&networks, &samples, &pending};
};

bool IsPlainName(const std::string& name) {
  return name != "." && name != ".." && std::ranges::all_of(name, [](unsigned char c) {
           return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
         });
}

}  // namespace

absl::StatusOr<std::shared_ptr<const RemoteStores>> MakeS3Stores(
    S3Options options, const std::string& scratch_folder) {
  const std::vector<std::string> parts = absl::StrSplit(options.url, '/', absl::SkipEmpty());
  if (!options.url.starts_with("s3://") || parts.size() < 2 ||
      !std::all_of(parts.begin() + 1, parts.end(), IsPlainName)) {
    return absl::InvalidArgumentError(
        "--store must be s3://BUCKET/PREFIX, of letters, digits and the characters - _ . /");
  }
  if (options.endpoint.empty())
    options.endpoint = "https://s3." + options.region + ".amazonaws.com";
  while (options.endpoint.ends_with('/')) options.endpoint.pop_back();
  if (!options.endpoint.starts_with("http://") && !options.endpoint.starts_with("https://")) {
    return absl::InvalidArgumentError("--s3-endpoint must start with http:// or https://");
  }
  KeySources& sources = options.keys;
  if (sources.sts_endpoint.empty())
    sources.sts_endpoint = "https://sts." + options.region + ".amazonaws.com";
  if (!sources.token_file.empty() && sources.role.empty()) {
    return absl::InvalidArgumentError("AWS_WEB_IDENTITY_TOKEN_FILE needs AWS_ROLE_ARN");
  }
  if (sources.keys.access_key.empty() != sources.keys.secret_key.empty()) {
    return absl::InvalidArgumentError("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
  std::string prefix;
  for (size_t i = 2; i < parts.size(); ++i) absl::StrAppend(&prefix, parts[i], "/");
  const auto bucket =
      std::make_shared<Bucket>(std::move(options), parts[1], prefix, scratch_folder);
  return std::shared_ptr<const RemoteStores>(bucket, &bucket->stores);
}

}  // namespace simplexnet
