#include "server/build_queue.h"

#include <atomic>
#include <new>

#include "absl/strings/str_cat.h"
#include "core/problem/tables.h"
#include "core/status_macros.h"
#include "server/this_work.h"

namespace simplexnet {
namespace {

constexpr std::chrono::duration<double> kPollPeriod(this_work::kSecondsBetweenPolls);
constexpr size_t kMostFailuresKept = 256;

int64_t Bytes(const Problem& problem) {
  return Bytes(problem.domain) + (problem.target ? Bytes(*problem.target) : 0) +
         problem.vertex_map.size() * sizeof(VertexId) + TableBytes(problem.tables);
}

template <typename Jobs>
int64_t TotalBytes(const Jobs& jobs) {
  int64_t bytes = 0;
  for (const auto& job : jobs) bytes += Bytes(*job->state.problem);
  return bytes;
}

}  // namespace

struct BuildQueue::Job {
  BuildState state;
  int waiters = 0;
  bool detached = false;
  std::optional<absl::StatusOr<Built>> result;
  std::condition_variable finished;
  // The build polls these without the mutex. The reason is set once, before the flag.
  absl::Status cancel_reason;
  std::atomic<bool> cancelled = false;
};

BuildQueue::BuildQueue(const ServerOptions& options, Builder builder)
    : options_(options), builder_(std::move(builder)) {}

BuildQueue::~BuildQueue() {
  Close();
  for (std::thread& thread : threads_) thread.join();
}

absl::StatusOr<Built> BuildQueue::Run(const Id& id, Problem problem, Poll poll) {
  std::unique_lock lock(mutex_);
  SN_ASSIGN_OR_RETURN(const JobPointer job, Join(id, std::move(problem)));
  ++job->waiters;
  absl::Status status;
  while (status.ok() && !job->result) {
    const Progress progress = job->state.progress;
    lock.unlock();
    status = poll(progress);
    lock.lock();
    if (status.ok() && !job->result) job->finished.wait_for(lock, kPollPeriod);
  }
  --job->waiters;
  if (job->result) return *job->result;
  if (job->waiters == 0 && !job->detached) Cancel(job, absl::CancelledError("its callers left"));
  return status;
}

absl::StatusOr<BuildState> BuildQueue::Detach(const Id& id, Problem problem) {
  const std::lock_guard lock(mutex_);
  SN_ASSIGN_OR_RETURN(const JobPointer job, Join(id, std::move(problem)));
  job->detached = true;
  return job->state;
}

bool BuildQueue::UnderWay(const Id& id) const {
  const std::optional<BuildState> state = Find(id);
  return state && state->failure.ok();
}

std::optional<BuildState> BuildQueue::Find(const Id& id) const {
  const std::lock_guard lock(mutex_);
  const auto found = jobs_.find(id);
  return found == jobs_.end() ? std::nullopt : std::optional(found->second->state);
}

std::vector<Id> BuildQueue::List(const IdRange& range) const {
  const std::lock_guard lock(mutex_);
  std::vector<Id> ids;
  for (const auto& [id, job] : jobs_) {
    if (range.Holds(id) && ids.size() < range.limit) ids.push_back(id);
  }
  return ids;
}

bool BuildQueue::Remove(const Id& id) {
  std::unique_lock lock(mutex_);
  const auto found = jobs_.find(id);
  if (found == jobs_.end()) return false;
  const JobPointer job = found->second;
  Cancel(job, absl::AbortedError("the network was deleted while it was being built"));
  job->finished.wait(lock, [&] { return job->result.has_value(); });
  return true;
}

void BuildQueue::Close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  while (!jobs_.empty()) Cancel(JobPointer(jobs_.begin()->second), ShuttingDown());
  work_arrived_.notify_all();
}

int BuildQueue::queued() const {
  const std::lock_guard lock(mutex_);
  return queue_.size();
}

int BuildQueue::running() const {
  const std::lock_guard lock(mutex_);
  return running_;
}

absl::StatusOr<BuildQueue::JobPointer> BuildQueue::Join(const Id& id, Problem problem) {
  if (closed_) return ShuttingDown();
  if (const auto found = jobs_.find(id); found != jobs_.end()) {
    if (!found->second->result) return found->second;
    Unlist(JobPointer(found->second));
  }
  const int64_t builds = running_ + std::ssize(queue_);
  if (builds >= int64_t{options_.concurrent_builds} + options_.max_queued_builds) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the build queue is full (--max-queued-builds is ", options_.max_queued_builds,
                     "); try again later"));
  }
  if (TotalBytes(queue_) > options_.limits.max_build_memory) {
    return absl::ResourceExhaustedError(
        "the meshes in the build queue fill --max-build-memory; try again later");
  }
  if (std::ssize(threads_) < std::min<int64_t>(builds + 1, options_.concurrent_builds)) {
    threads_.emplace_back([this] { Work(); });
  }
  auto job = std::make_shared<Job>();
  job->state = {id, std::make_shared<const Problem>(std::move(problem))};
  jobs_.emplace(id, job);
  queue_.push_back(job);
  work_arrived_.notify_one();
  return job;
}

void BuildQueue::Cancel(const JobPointer& job, const absl::Status& reason) {
  if (job->cancelled) return;
  job->cancel_reason = reason;
  job->cancelled = true;
  Unlist(job);
  if (std::erase(queue_, job) > 0) Finish(job, reason);
}

void BuildQueue::Finish(const JobPointer& job, absl::StatusOr<Built> result) {
  job->state.failure = result.status();
  job->result = std::move(result);
  job->finished.notify_all();
  if (job->result->ok() || !job->detached || job->cancelled) return Unlist(job);
  failed_.push_back(job);
  while (failed_.size() > kMostFailuresKept ||
         (failed_.size() > 1 && TotalBytes(failed_) > options_.max_request_bytes)) {
    Unlist(JobPointer(failed_.front()));
  }
}

void BuildQueue::Unlist(const JobPointer& job) {
  // A cancelled job's id may belong to a new job by now.
  const auto found = jobs_.find(job->state.id);
  if (found != jobs_.end() && found->second == job) jobs_.erase(found);
  std::erase(failed_, job);
}

void BuildQueue::Work() {
  std::unique_lock lock(mutex_);
  for (;;) {
    work_arrived_.wait(lock, [&] { return closed_ || !queue_.empty(); });
    if (closed_) return;
    const JobPointer job = std::move(queue_.front());
    queue_.pop_front();
    job->state.started = true;
    job->state.progress = {"starting"};
    ++running_;
    lock.unlock();
    absl::StatusOr<Built> result = Execute(*job);
    lock.lock();
    --running_;
    Finish(job, std::move(result));
  }
}

absl::StatusOr<Built> BuildQueue::Execute(Job& job) {
  const this_work::Scope scope(
      [&] { return job.cancelled ? job.cancel_reason : absl::OkStatus(); });
  BuildOptions options{.limits = options_.limits, .threads = options_.build_threads};
  options.on_progress = [&](const Progress& progress) {
    const std::lock_guard lock(mutex_);
    job.state.progress = progress;
  };
  options.interrupt =
      this_work::WithinBuildTime(this_work::interrupt(), options_.max_build_seconds, "build");
  try {
    return builder_(job.state.id, *job.state.problem, options);
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError(
        "the system ran out of memory before the build reached --max-build-memory");
  } catch (const std::exception& error) {
    return absl::InternalError(absl::StrCat("the build failed: ", error.what()));
  }
}

}  // namespace simplexnet
