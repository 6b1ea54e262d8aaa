#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/export/export.h"
#include "server/cache/budget_cache.h"
#include "server/cache/catalog.h"
#include "server/limiters.h"

namespace simplexnet {

// Exported files. A file's hash goes out before its bytes, so the first download makes a whole pass
// over it. That pass leaves a scratch file, from which downloads run without holding the network.
// If there is no room for one, they make the bytes again. Thread-safe.
class Downloads {
 public:
  struct Manifest {
    Id source;
    int64_t size = 0;
    std::string sha256;
    std::vector<double> forward_error_bounds;
    ToleranceUse tolerance_use;
  };

  struct Download {
    Manifest manifest;
    // Fills the buffer with the bytes from an offset, which must exist. Each call after the first
    // goes on where the one before ended.
    std::function<absl::Status(int64_t offset, std::span<char>)> read;
  };

  using Interrupt = absl::FunctionRef<absl::Status()>;

  Downloads(Catalog& catalog, FileSystem& files, std::string scratch_folder, int64_t budget);

  absl::StatusOr<Download> Start(const Id& id, const ExportOptions& options, Interrupt interrupt);
  void Forget(const Id& id) { cache_.ErasePrefix(id.text()); }

  CacheStats stats() const { return cache_.stats(); }

 private:
  struct Prepared {
    Manifest manifest;
    std::unique_ptr<File> scratch;  // May be null.
  };
  using Cache = BudgetCache<Prepared>;

  absl::StatusOr<Cache::Handle> Prepare(const Id& id, const Export& file, Cache::Charge charge,
                                        Interrupt interrupt);

  Catalog& catalog_;
  FileSystem& files_;
  const std::string scratch_folder_;
  const int64_t budget_;
  Cache cache_;
  // Starting an export takes memory in proportion to the network, so large ones take turns.
  Gate large_exports_{2};
};

}  // namespace simplexnet
