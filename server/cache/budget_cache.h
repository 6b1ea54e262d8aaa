#pragma once

#include <condition_variable>
#include <cstdint>
#include <limits>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/status_macros.h"
#include "server/this_work.h"

namespace simplexnet {

struct CacheStats {
  int64_t entries = 0, bytes = 0;
  int64_t hits = 0, misses = 0, evictions = 0;
};

// Immutable values under a byte budget. The least recently used go first, but a value with a
// handle outside the cache stays, and counts, until that is dropped. Thread-safe.
template <typename Value>
class BudgetCache {
 public:
  using Handle = std::shared_ptr<const Value>;
  // Sets what the value being loaded counts for, and evicts others to make room. Fails, changing
  // nothing, if what cannot be evicted is then more than `others_limit`.
  using Charge = absl::FunctionRef<bool(int64_t bytes, int64_t others_limit)>;
  static constexpr int64_t kAlways = std::numeric_limits<int64_t>::max();  // As `others_limit`.
  using Loader = absl::FunctionRef<absl::StatusOr<Handle>(Charge)>;

  explicit BudgetCache(int64_t budget) : budget_(budget) {}

  // Null if it is absent or still loading.
  Handle Find(const std::string& key) {
    Slots evicted;
    const std::lock_guard lock(mutex_);
    const auto found = index_.find(key);
    return found == index_.end() || !found->second->value ? nullptr : Use(found->second, evicted);
  }

  // Only one caller at a time loads a key. The others wait until their work is interrupted, and try
  // themselves if it fails.
  absl::StatusOr<Handle> FindOrLoad(const std::string& key, Loader load) {
    Slots evicted;
    std::unique_lock lock(mutex_);
    for (auto found = index_.find(key); found != index_.end(); found = index_.find(key)) {
      if (found->second->value) return Use(found->second, evicted);
      loaded_.wait_for(lock, std::chrono::duration<double>(this_work::kSecondsBetweenPolls));
      lock.unlock();
      SN_RETURN_IF_ERROR(this_work::Interrupted());
      lock.lock();
    }
    ++stats_.misses;
    const auto slot = slots_.insert(slots_.end(), Slot{key});
    index_.emplace(key, slot);
    lock.unlock();

    absl::StatusOr<Handle> result;
    const absl::Cleanup settle = [&] {
      lock.lock();
      if (result.ok() && !slot->erased) {
        slot->value = *result;
      } else {
        Drop(slot, evicted);
      }
      loaded_.notify_all();
    };
    result = load([&](int64_t bytes, int64_t limit) { return SetCharge(*slot, bytes, limit); });
    return absl::StatusOr<Handle>(result);  // A copy, since `settle` reads it afterwards.
  }

  void Erase(const std::string& key) {
    Slots evicted;
    const std::lock_guard lock(mutex_);
    if (const auto found = index_.find(key); found != index_.end()) Forget(found->second, evicted);
  }

  void ErasePrefix(std::string_view prefix) {
    Slots evicted;
    const std::lock_guard lock(mutex_);
    for (auto next = slots_.begin(); next != slots_.end();) {
      if (const auto slot = next++; slot->key.starts_with(prefix)) Forget(slot, evicted);
    }
  }

  CacheStats stats() const {
    const std::lock_guard lock(mutex_);
    CacheStats stats = stats_;
    stats.entries = slots_.size();
    return stats;
  }

 private:
  struct Slot {
    std::string key;
    Handle value;  // Null while loading.
    int64_t bytes = 0;
    bool erased = false;  // While loading.
  };
  // Dropped slots move to a list of the caller's, which frees them after the lock.
  using Slots = std::list<Slot>;
  using Position = typename Slots::iterator;

  Handle Use(Position slot, Slots& evicted) {
    ++stats_.hits;
    slots_.splice(slots_.end(), slots_, slot);
    Handle handle = slot->value;
    EvictDownTo(budget_, evicted);
    return handle;
  }

  bool SetCharge(Slot& slot, int64_t bytes, int64_t others_limit) {
    Slots evicted;
    const std::lock_guard lock(mutex_);
    EvictDownTo(budget_ - bytes + slot.bytes, evicted);
    if (stats_.bytes - slot.bytes > others_limit) return false;
    stats_.bytes += bytes - slot.bytes;
    slot.bytes = bytes;
    return true;
  }

  void EvictDownTo(int64_t bytes, Slots& evicted) {
    for (auto next = slots_.begin(); stats_.bytes > bytes && next != slots_.end();) {
      const auto slot = next++;
      if (slot->value.use_count() != 1) continue;
      ++stats_.evictions;
      Drop(slot, evicted);
    }
  }

  void Forget(Position slot, Slots& evicted) {
    slot->erased = true;
    if (slot->value) Drop(slot, evicted);
  }

  void Drop(Position slot, Slots& evicted) {
    stats_.bytes -= slot->bytes;
    index_.erase(slot->key);
    evicted.splice(evicted.end(), slots_, slot);
  }

  const int64_t budget_;
  mutable std::mutex mutex_;
  std::condition_variable loaded_;
  Slots slots_;  // The most recently used is last.
  std::unordered_map<std::string, Position> index_;
  CacheStats stats_;
};

}  // namespace simplexnet
