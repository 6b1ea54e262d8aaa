#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/export/export.h"
#include "server/cache/budget_cache.h"
#include "server/cache/catalog.h"
#include "server/pool.h"

namespace simplexnet {

// Exported files. The first whole pass over a file gives its size and hash, and leaves a scratch
// file, from which later downloads run without holding the network. If there is no room for one,
// they make the bytes again. Thread-safe.
class Downloads {
 public:
  // What is known of a file before its bytes are made.
  struct Manifest {
    Id source;
    std::vector<double> forward_error_bounds;
    ToleranceUse tolerance_use;
    int64_t table_bytes = 0;
  };

  struct Digest {
    int64_t size = 0;
    std::string sha256;
  };

  struct Download {
    Manifest manifest;
    ExportOptions options;
    std::shared_ptr<const Export> file;  // Null until it is needed.
  };

  // Takes a file as it is sent. An error ends the download.
  class Receiver {
   public:
    virtual ~Receiver() = default;
    // Before any bytes. If `digest` is null, it comes to End after them.
    virtual absl::Status Begin(const Digest* digest) = 0;
    // It may change `bytes`.
    virtual absl::Status Take(std::string& bytes) = 0;
    virtual absl::Status End(const Digest& digest) = 0;
  };

  // Making a file takes turns on `cores`.
  Downloads(Catalog& catalog, Pool& cores, FileSystem& files, std::string scratch_folder,
            int64_t budget);

  absl::StatusOr<Download> Start(const Id& id, const ExportOptions& options);
  // Sends the bytes from `offset` on. With `digest_last`, they may go out during the first pass.
  absl::Status Send(Download& download, int64_t offset, bool digest_last, Receiver& receiver);
  void Forget(const Id& id);

  CacheStats stats() const { return passes_.stats(); }

 private:
  struct Pass {
    Digest digest;
    std::shared_ptr<File> scratch;  // May be null.
    // Filling it costs as much as making the bytes, and most files are wanted once. So a first pass
    // that is sent as it goes leaves that to the second.
    bool put_off_scratch = false;
  };
  using Manifests = BudgetCache<Manifest>;
  using Passes = BudgetCache<Pass>;

  absl::Status Create(Download& download);
  // `receiver` may be null.
  absl::StatusOr<Passes::Handle> MakePass(Download& download, bool put_off_scratch,
                                          Passes::Charge charge, Receiver* receiver);
  absl::Status SendPass(Download& download, bool put_off_scratch, Receiver& receiver);
  void ChargeFor(const Pass& pass, Passes::Charge charge) const;

  Catalog& catalog_;
  Pool& cores_;
  FileSystem& files_;
  const std::string scratch_folder_;
  const int64_t budget_;
  Manifests manifests_{1 << 20};
  Passes passes_;
  std::atomic<int64_t> sent_passes_ = 0;
  // Starting an export takes memory in proportion to the network, so few large ones start at once.
  Pool large_exports_{2};
};

}  // namespace simplexnet
