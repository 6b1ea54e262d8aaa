#pragma once

#include <grpcpp/server_context.h>

#include <atomic>
#include <mutex>
#include <optional>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "server/clock.h"
#include "server/limiters.h"
#include "server/observer.h"
#include "server/options.h"
#include "server/rpc/access.h"
#include "server/rpc/messages.h"
#include "server/this_work.h"

namespace simplexnet {

// What every call goes through: admission, its interrupt, accounting, and the mapping of its
// status. Thread-safe.
class Calls {
 public:
  Calls(const ServerOptions& options, Access access, Observer& observer)
      : max_request_bytes_(options.max_request_bytes),
        access_(std::move(access)),
        observer_(observer),
        stalls_(options.max_stall_seconds) {}

  grpc::Status Handle(std::string_view method, const grpc::ServerContext& context, Right needed,
                      absl::FunctionRef<absl::Status()> handler) {
    const double start = SteadySeconds();
    ++running_;
    Caller caller(context);
    const this_work::Scope scope([&] { return stopped_ ? ShuttingDown() : caller.Check(); });
    absl::Status status = Admit(context, needed);
    try {
      if (status.ok()) status = handler();
    } catch (const std::bad_alloc&) {
      status = absl::ResourceExhaustedError("the server is out of memory");
    } catch (const std::exception& error) {
      status = absl::InternalError(error.what());
    }
    observer_.CallEnded(method, status, SteadySeconds() - start);
    --running_;
    // Abseil's codes are gRPC's, number for number.
    return {static_cast<grpc::StatusCode>(status.code()), ShortMessage(status)};
  }

  // The transport's own limit is a little higher, so that this one can name the flag.
  absl::Status CheckSize(const google::protobuf::MessageLite& request) const {
    const int64_t bytes = request.ByteSizeLong();
    if (bytes <= max_request_bytes_) return absl::OkStatus();
    return absl::ResourceExhaustedError(absl::StrCat(
        "the request has ", bytes, " bytes, and --max-request-bytes is ", max_request_bytes_));
  }

  // Runs a stream's Read or Write, and cancels the call if the peer stalls it.
  bool Transfer(grpc::ServerContext& context, absl::FunctionRef<bool()> transfer) {
    return stalls_.Run(transfer, [&] { context.TryCancel(); });
  }

  template <typename Stream, typename Message>
  absl::Status Send(grpc::ServerContext& context, Stream& stream, const Message& message) {
    if (Transfer(context, [&] { return stream.Write(message); })) return absl::OkStatus();
    return CallerLeft(context);
  }

  // After a Read that failed: an error, unless the caller just has no more to send.
  static absl::Status EndOfRequests(const grpc::ServerContext& context) {
    return context.IsCancelled() ? CallerLeft(context) : absl::OkStatus();
  }

  // Whether Handle would let this caller in for `needed`.
  absl::Status Admit(const grpc::ServerContext& context, Right needed) const {
    if (refusing_) return ShuttingDown();
    if (access_.open()) return absl::OkStatus();
    const auto& metadata = context.client_metadata();
    const auto found = metadata.find("authorization");
    if (found == metadata.end()) return access_.Check(std::nullopt, needed);
    return access_.Check(std::string_view(found->second.data(), found->second.size()), needed);
  }

  void RefuseNew() { refusing_ = true; }
  // Interrupts the work of every call.
  void Stop() { stopped_ = true; }
  int running() const { return running_; }

 private:
  // Tells any thread whether a call's caller has left.
  class Caller {
   public:
    explicit Caller(const grpc::ServerContext& context) : context_(context) {}

    absl::Status Check() {
      if (const double now = SteadySeconds(); !left_ && now >= next_look_) {
        const std::lock_guard lock(mutex_);  // A context is for one thread at a time.
        if (context_.IsCancelled()) left_ = true;
        next_look_ = now + kSecondsBetweenLooks;
      }
      return left_ ? CallerLeft(context_) : absl::OkStatus();
    }

   private:
    // Asking gRPC takes a system call, and work may poll for each point.
    static constexpr double kSecondsBetweenLooks = 0.01;

    const grpc::ServerContext& context_;
    std::mutex mutex_;
    std::atomic<double> next_look_ = SteadySeconds() + kSecondsBetweenLooks;
    std::atomic<bool> left_ = false;
  };

  static absl::Status CallerLeft(const grpc::ServerContext& context) {
    return context.deadline() <= std::chrono::system_clock::now()
               ? absl::DeadlineExceededError("the call's deadline has passed")
               : absl::CancelledError("the call was cancelled");
  }

  const int64_t max_request_bytes_;
  const Access access_;
  Observer& observer_;
  StallWatch stalls_;
  std::atomic<bool> refusing_ = false, stopped_ = false;
  std::atomic<int> running_ = 0;
};

}  // namespace simplexnet
