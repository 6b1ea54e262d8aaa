#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "server/cache/budget_cache.h"
#include "server/cache/record.h"
#include "server/observer.h"
#include "server/options.h"
#include "server/store/quota.h"

namespace simplexnet {

// Keeps a network alive through eviction and deletion.
using RecordHandle = std::shared_ptr<const Record>;

// The finished networks: a store of record, with the ones in use held in memory. Thread-safe.
// Ids are whole. An unknown one gives NotFound, and a damaged file DataLoss. An outdated network is
// proven again as it is loaded, and stays outdated if that fails.
class Catalog {
 public:
  // kRecent serves a network in memory if a remote store had it `recheck_seconds` ago. kNow asks
  // the store, and reads the file again if it has changed.
  enum class Freshness { kRecent, kNow };

  // `copies` is given if the store is remote. Networks are then also kept there, and they and the
  // ones in memory are served while the store cannot be reached.
  Catalog(const ServerOptions& options, Store& store, Store* copies, Observer& observer);

  absl::StatusOr<RecordHandle> Find(const Id& id, Freshness freshness = Freshness::kRecent);
  // It loads only an outdated network, and for an entry of a listing only a small one.
  absl::StatusOr<RecordHead> Describe(const Id& id, const Store::Entry* listed = nullptr);
  absl::Status CheckExists(const Id& id);

  // Stores a network durably.
  absl::StatusOr<RecordHandle> Add(Record record);
  absl::Status Delete(const Id& id);
  absl::StatusOr<std::vector<Store::Entry>> List(const IdRange& range, bool with_heads) {
    return with_heads ? store_.ListWithHeads(range) : store_.List(range);
  }

  CacheStats stats() const { return memory_.stats(); }

 private:
  struct Resident {
    Record record;
    // In SteadySeconds.
    mutable std::atomic<double> next_check = 0, next_mark = 0;
    // The time of the file when it was known to be intact, or -1 once it is known not to be.
    mutable std::atomic<double> modified = 0;
  };
  using Memory = BudgetCache<Resident>;

  absl::StatusOr<RecordHead> FindHead(const Id& id, const Store::Entry* listed);
  absl::StatusOr<Memory::Handle> Load(const Id& id, Memory::Charge charge);
  absl::StatusOr<Record> Read(const Id& id, Store& store, Memory::Charge charge) const;
  // Proves an outdated record again, and keeps a proof that succeeds in the store.
  void Renew(Record& record);
  Memory::Handle Admit(Record record, Memory::Charge charge) const;
  // NotFound if the store says that the id is gone, and another error if it cannot say.
  absl::StatusOr<FileInfo> AskStore(const Id& id);
  // The time of a local file, else 0.
  double Modified(const Id& id) const;
  void MarkUsed(const Resident& resident);
  void Copy(const Record& record);
  void Forget(const Id& id);

  Store& store_;
  Store* const copies_;
  Observer& observer_;
  const int64_t memory_budget_;
  const int proof_threads_;
  const double proof_seconds_, check_seconds_, mark_seconds_;
  Quota quota_;
  std::optional<Quota> copy_quota_;
  Memory memory_;
};

// The error for an id or prefix that matches no network.
absl::Status NoSuchNetwork(const Id& id);

}  // namespace simplexnet
