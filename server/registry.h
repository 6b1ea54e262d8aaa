#pragma once

#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "core/build/build.h"
#include "server/build_queue.h"
#include "server/cache/catalog.h"
#include "server/cache/downloads.h"
#include "server/pending_builds.h"
#include "server/samples/sample_store.h"
#include "server/store/folder_store.h"

namespace simplexnet {

// Every network that a server knows, finished or not: the service without gRPC. Thread-safe.
class Registry {
 public:
  // A request in its canonical form.
  struct Order {
    Id id;
    Problem problem;
  };

  // `options.cache_dir` must be set. Without remote stores, everything is kept there.
  Registry(const ServerOptions& options, FileSystem& files, const RemoteStores& remote,
           Observer& observer);

  // Makes the folders.
  absl::Status Prepare() { return local_.Prepare(); }

  absl::StatusOr<Order> Check(Problem problem, Interrupt interrupt = this_work::interrupt()) const;
  // The same for a problem that was made from a canonical one.
  absl::StatusOr<Order> Recheck(Problem problem) const;
  absl::StatusOr<SizeEstimate> Estimate(const Order& order, Interrupt interrupt) const;
  // The stored network, or null if it has to be built, as one does whose bound is not proven now.
  absl::StatusOr<RecordHandle> FindStored(const Id& id);

  // Stores a network that was built outside the queue, unless it is stored already.
  absl::StatusOr<Built> Keep(Network network, double build_seconds);

  // These take an id or a unique prefix, as a caller wrote it.
  absl::StatusOr<Id> Resolve(std::string_view text);
  absl::StatusOr<RecordHandle> Acquire(std::string_view text);

  absl::StatusOr<std::variant<RecordHead, BuildState>> Describe(
      const Id& id, const Store::Entry* listed = nullptr);
  // A build that is not stored yet has only its id set.
  absl::StatusOr<std::vector<Store::Entry>> List(const IdRange& range, bool with_heads = false);
  absl::StatusOr<Downloads::Download> Download(const Id& id, const ExportOptions& options);
  absl::Status Delete(const Id& id);

  BuildQueue& builds() { return builds_; }
  PendingBuilds& pending() { return pending_; }
  Downloads& downloads() { return downloads_; }
  // For the work of calls. Builds have threads of their own.
  Pool& cores() { return cores_; }
  SampleStore& samples() { return samples_; }
  ServerStats stats() const;

 private:
  absl::StatusOr<Built> BuildAndStore(const Id& id, const Problem& problem, BuildOptions options);
  absl::StatusOr<Built> Save(Network network, const Id& id, double build_seconds);
  // Turns NotFound into FailedPrecondition for a network that is not built yet.
  absl::Status Explain(const Id& id, absl::Status status) const;

  const Limits limits_;
  const double max_build_seconds_;
  Observer& observer_;
  Pool cores_;
  FolderStore local_;  // The store of record, or the copies of a remote one.
  Catalog catalog_;
  Downloads downloads_;
  FolderStore local_samples_, local_pending_;
  SampleStore samples_;
  PendingBuilds pending_;
  BuildQueue builds_;  // Last, so that its threads end first.
};

}  // namespace simplexnet
