#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/store/file_system.h"
#include "server/store/id.h"

namespace simplexnet {

// Ends the name of each network's file or object.
inline constexpr std::string_view kNetworkSuffix = ".simplexnet";

// Selects the first `limit` ids that start with `prefix` and follow `after`.
struct IdRange {
  Id prefix, after;
  size_t limit = std::numeric_limits<size_t>::max();

  bool Holds(const Id& id) const { return id.StartsWith(prefix) && id > after; }
};

// Durable files, named by whole ids. Threads and processes may share one. A missing id gives
// NotFound, and a store that cannot be reached Unavailable.
class Store {
 public:
  struct Entry {
    Id id;
    int64_t size = 0;
    double last_used = 0;  // The last Put or MarkUsed, in seconds since 1970.
    std::string version;   // Of a remote file: it changes when the bytes do.
    std::string head;      // From ListWithHeads: the first HeadSize bytes, or else empty.
  };

  // Appends a file's bytes.
  using Writer = absl::FunctionRef<absl::Status(File&)>;

  virtual ~Store() = default;

  // Publishes atomically, replacing any file of that id. Once it succeeds, the file survives a
  // crash or a power cut. A failure never leaves part of a file.
  virtual absl::Status Put(const Id& id, Writer write) = 0;
  // The blob is for one thread.
  virtual absl::StatusOr<std::unique_ptr<Blob>> Open(const Id& id) = 0;
  // A remote store leaves the time at 0.
  virtual absl::StatusOr<FileInfo> Stat(const Id& id) = 0;
  virtual absl::Status MarkUsed(const Id& id) = 0;
  virtual absl::Status Delete(const Id& id) = 0;
  // In the order of the ids.
  virtual absl::StatusOr<std::vector<Entry>> List(const IdRange& range) = 0;
  // The same, with those heads of networks that the store can give sooner than Open could.
  virtual absl::StatusOr<std::vector<Entry>> ListWithHeads(const IdRange& range) {
    return List(range);
  }
};

// How long something that was costly to get is held while a store cannot take it, at least.
inline constexpr double kSecondsToWaitForStore = 60;

}  // namespace simplexnet
