#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/limits.h"
#include "core/methods/sampled/sample_set.h"
#include "core/problem/problem.h"
#include "server/limiters.h"
#include "server/observer.h"
#include "server/samples/segment.h"
#include "server/store/quota.h"

namespace simplexnet {

// Samples by their function's name, in files that are never changed once written, so that
// processes can share the store. Nothing here expires. Thread-safe.
class SampleStore {
 public:
  class Series;

  // A series that has not been read yet.
  struct Version {
    Segment head;
    std::string prefix;            // Of its files' ids.
    bool has_fingerprint = false;  // A function with the given one began it or passed its check.
  };
  struct Summary {
    std::string name;
    int64_t samples = 0, bytes = 0;
  };
  struct Page {
    std::vector<Summary> names;
    Id next;  // Empty on the last page.
  };

  // All open series, with their builds, share `max_memory`.
  SampleStore(Store& store, int64_t max_bytes, Observer& observer,
              int64_t max_memory = Limits().max_build_memory)
      : store_(store),
        quota_(store, {.bytes = max_bytes, .flag = "--max-sample-bytes", .contents = "samples"}),
        observer_(observer),
        max_memory_(max_memory),
        memory_(max_memory, "samples are held by open builds", "--max-build-memory") {}

  // The versions of a canonical problem's function on its box, latest first. `fingerprint` is a
  // SHA-256 or empty.
  absl::StatusOr<std::vector<Version>> Versions(const Problem& problem,
                                                const std::string& fingerprint);
  // Damaged files are left out.
  absl::StatusOr<std::unique_ptr<Series>> Open(const Version& version);
  // An empty series. Other versions' files stay.
  std::unique_ptr<Series> Create(const Problem& problem, uint32_t generation);

  absl::StatusOr<Page> List(const Id& after, size_t most_names);
  absl::Status Delete(const std::string& name);

 private:
  // Nothing if the file is damaged, and NotFound if it is gone.
  absl::StatusOr<std::optional<Segment>> Read(const Id& id, bool whole);
  // These two give NotFound if another process merged a file away meanwhile.
  absl::StatusOr<std::vector<Version>> FindVersions(const Problem& problem,
                                                    const std::string& fingerprint);
  absl::StatusOr<std::unique_ptr<Series>> Load(const Version& version);

  Store& store_;
  Quota quota_;
  Observer& observer_;
  const int64_t max_memory_;
  Gate memory_;
};

// The samples of one version of a function on one box. For one thread.
class SampleStore::Series {
 public:
  Series(SampleStore& store, Segment head, std::string prefix);

  const SampleSet& samples() const { return samples_; }
  const std::vector<Receipt>& receipts() const { return receipts_; }

  // Claims memory for `more` samples than it has, and for `other_bytes` that its build holds. The
  // claim never shrinks.
  absl::Status Hold(size_t more, int64_t other_bytes);
  // Of one sample in a SampleSet.
  int64_t sample_bytes() const;

  // Whether the budget has room for this many more, so that none is paid for in vain.
  absl::Status CheckRoom(size_t count);
  // points is [count, n], none of them known, and values [count, m]. On success they are durable.
  absl::Status Append(std::span<const double> points, std::span<const double> values);

  absl::Status Record(Receipt receipt);
  // Records it as the source of new samples, once there are any.
  void RecordBeforeAppend(Receipt receipt);

 private:
  friend class SampleStore;

  absl::StatusOr<Id> Write(size_t first);
  absl::StatusOr<Id> Put(const std::string& prefix, const Segment& segment);
  void Merge();

  SampleStore& store_;
  Segment head_;
  std::string prefix_;  // Of its files' ids.
  SampleSet samples_;
  std::vector<Receipt> receipts_;
  std::optional<Receipt> pending_;
  std::vector<Id> small_files_;  // They hold the samples from `first_small_` on.
  size_t first_small_ = 0;
  Gate::Pass memory_;
};

}  // namespace simplexnet
