#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "core/options.h"
#include "server/cache/catalog.h"

namespace simplexnet {

struct Built {
  RecordHandle record;
  bool cached = false;  // It was already stored.
};

// A build that is under way, or a detached one that failed.
struct BuildState {
  Id id;
  std::shared_ptr<const Problem> problem;
  bool started = false;
  Progress progress{"queued"};
  absl::Status failure;
};

// Runs builds in order on threads of its own, one for all who ask for the same id. Thread-safe.
class BuildQueue {
 public:
  using Builder =
      std::function<absl::StatusOr<Built>(const Id&, const Problem&, const BuildOptions&)>;
  // Called on the waiter's thread some twenty times a second. An error ends the wait.
  using Poll = absl::FunctionRef<absl::Status(const Progress&)>;

  BuildQueue(const ServerOptions& options, Builder builder);
  ~BuildQueue();

  // Starts or joins a build, and waits for it. It stops if its last waiter leaves.
  absl::StatusOr<Built> Run(const Id& id, Problem problem, Poll poll);
  // Starts or joins a build, which then runs to its end without waiters.
  absl::StatusOr<BuildState> Detach(const Id& id, Problem problem);

  bool UnderWay(const Id& id) const;
  std::optional<BuildState> Find(const Id& id) const;
  std::vector<Id> List(const IdRange& range) const;

  // Stops a build and waits until it can store nothing more, or forgets a failed one. Returns
  // whether there was either.
  bool Remove(const Id& id);
  // Fails every build, and every later one, with Unavailable.
  void Close();

  int queued() const;
  int running() const;

 private:
  struct Job;
  using JobPointer = std::shared_ptr<Job>;

  void Work();
  absl::StatusOr<Built> Execute(Job& job);
  // These need the mutex.
  absl::StatusOr<JobPointer> Join(const Id& id, Problem problem);
  void Cancel(const JobPointer& job, const absl::Status& reason);
  void Finish(const JobPointer& job, absl::StatusOr<Built> result);
  void Unlist(const JobPointer& job);

  const ServerOptions options_;
  const Builder builder_;

  mutable std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::map<Id, JobPointer> jobs_;  // Queued, running or in `failed_`, and not cancelled.
  std::deque<JobPointer> queue_, failed_;
  int running_ = 0;
  bool closed_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace simplexnet
